#include "design/glm.h"

#include <Eigen/QR>
#include <map>
#include <vector>

#include "base/error.h"

namespace boldloop {
namespace {

constexpr Eigen::Index kResidualVolumes = 64;  // As many as SPM keeps.

struct LeastSquares {
  explicit LeastSquares(const Eigen::MatrixXd& design) : regressors(design.cast<float>()) {
    Eigen::CompleteOrthogonalDecomposition<Eigen::MatrixXd> factors(design.rows(), design.cols());
    factors.setThreshold(1e-7).compute(design);
    inverse = factors.pseudoInverse();
    dof = static_cast<int>(design.rows() - factors.rank());
    if (dof > 0) return;
    throw InputError(
        "a GLM of {} regressors needs more than a run's {} sound volumes. Use longer runs, or a "
        "longer glm.high_pass_s.",
        design.cols(), design.rows());
  }

  // Returns the coefficients, and leaves the residuals.
  Eigen::MatrixXf fit(Eigen::MatrixXf& series) const {
    Eigen::MatrixXf coefficients = inverse.cast<float>() * series;
    series.noalias() -= regressors * coefficients;
    return coefficients;
  }

  Eigen::MatrixXf regressors;
  Eigen::MatrixXd inverse;
  int dof;
};

template <typename Matrix>
Matrix prewhitened(Matrix series, double coefficient) {
  const Eigen::Index count = series.rows() - 1;
  series.bottomRows(count) -=
      (static_cast<Matrix::Scalar>(coefficient) * series.topRows(count)).eval();
  return series;
}

// Voxels by the Yule-Walker coefficient of their residuals.
std::map<int, std::vector<int>> by_hundredths(const Eigen::MatrixXf& residuals) {
  const Eigen::Index count = residuals.rows() - 1;
  std::map<int, std::vector<int>> groups;
  for (int voxel = 0; const auto& series : residuals.colwise()) {
    const float variance = series.squaredNorm() / static_cast<float>(count + 1);
    const float lagged = series.head(count).dot(series.tail(count)) / static_cast<float>(count);
    groups[variance > 0 ? static_cast<int>(100 * lagged / variance) : 0].push_back(voxel++);
  }
  return groups;
}

}  // namespace

Eigen::ArrayXXf t_values(const Eigen::ArrayXXf& effects, const Eigen::ArrayXXf& variances) {
  constexpr float kFlat = 1e-12F;
  return (variances > kFlat).select(effects / variances.sqrt(), 0);
}

Estimates fit_glm(const Eigen::MatrixXf& series, const Eigen::MatrixXd& design,
                  const Eigen::MatrixXd& contrasts, bool is_autoregressive) {
  Estimates estimates;
  const auto estimate = [&](const Eigen::MatrixXd& regressors, Eigen::MatrixXf& part,
                            const auto& voxels) {
    const LeastSquares solver(regressors);
    const Eigen::MatrixXf effects = contrasts.cast<float>() * solver.fit(part);
    const Eigen::VectorXf factors =
        ((contrasts * solver.inverse).rowwise().squaredNorm() / solver.dof).cast<float>();
    const Eigen::MatrixXf variances = factors * part.colwise().squaredNorm();
    estimates.effects(Eigen::all, voxels) = effects;
    estimates.variances(Eigen::all, voxels) = variances;
    estimates.dof = solver.dof;
  };
  estimates.effects.resize(contrasts.rows(), series.cols());
  estimates.variances.resizeLike(estimates.effects);
  Eigen::MatrixXf residuals = series;
  estimate(design, residuals, Eigen::all);
  const Eigen::Index stride = 1 + ((series.rows() - 1) / kResidualVolumes);
  estimates.residuals = residuals(Eigen::seq(0, series.rows() - 1, stride), Eigen::all);
  if (!is_autoregressive) return estimates;
  for (const auto& [hundredths, voxels] : by_hundredths(residuals)) {
    auto part = prewhitened<Eigen::MatrixXf>(series(Eigen::all, voxels), hundredths / 100.0);
    estimate(prewhitened(design, hundredths / 100.0), part, voxels);
  }
  return estimates;
}

Eigen::MatrixXf regress_out(Eigen::MatrixXf series, const Eigen::MatrixXd& design) {
  LeastSquares(design).fit(series);
  return series;
}

}  // namespace boldloop
