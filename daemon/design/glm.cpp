#include "design/glm.h"

#include <Eigen/QR>
#include <map>
#include <numeric>
#include <span>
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
    fitter = inverse.cast<float>();
    dof = static_cast<int>(design.rows() - factors.rank());
    if (dof > 0) return;
    throw InputError(
        "a GLM of {} regressors needs more than a run's {} sound volumes. Use longer runs, or a "
        "longer glm.high_pass_s.",
        design.cols(), design.rows());
  }

  // Returns the coefficients, and leaves the residuals.
  Eigen::MatrixXf fit(Eigen::MatrixXf& series) const {
    Eigen::MatrixXf coefficients = fitter * series;
    series.noalias() -= regressors * coefficients;
    return coefficients;
  }

  Eigen::MatrixXf regressors, fitter;
  Eigen::MatrixXd inverse;
  int dof;
};

void prewhiten(const auto& from, auto coefficient, auto&& to) {
  const Eigen::Index count = from.rows() - 1;
  to.row(0) = from.row(0);
  to.bottomRows(count) = from.bottomRows(count) - (coefficient * from.topRows(count));
}

// The Yule-Walker coefficient.
int correlation_hundredths(const Eigen::Ref<const Eigen::VectorXf>& residuals) {
  const Eigen::Index count = residuals.size() - 1;
  const float variance = residuals.squaredNorm() / static_cast<float>(count + 1);
  const float lagged = residuals.head(count).dot(residuals.tail(count)) / static_cast<float>(count);
  return variance > 0 ? static_cast<int>(100 * lagged / variance) : 0;
}

// Fits these voxels under one AR(1) coefficient, a few at a time so that they stay in the cache.
// `on_residuals` gets each voxel, and what is left of its series.
void estimate(const Eigen::MatrixXf& series, std::span<const int> voxels,
              const Eigen::MatrixXd& design, const Eigen::MatrixXd& contrasts, double coefficient,
              Estimates& estimates, const auto& on_residuals) {
  constexpr std::size_t kBlockVoxels = 128;
  Eigen::MatrixXd whitened = design;
  prewhiten(design, coefficient, whitened);
  const LeastSquares solver(whitened);
  const Eigen::MatrixXf weights = contrasts.cast<float>();
  const Eigen::ArrayXf factors =
      ((contrasts * solver.inverse).rowwise().squaredNorm() / solver.dof).cast<float>();
  estimates.dof = solver.dof;
  Eigen::MatrixXf part;
  for (std::size_t first = 0; first < voxels.size(); first += kBlockVoxels) {
    const auto block = voxels.subspan(first, std::min(kBlockVoxels, voxels.size() - first));
    part.resize(series.rows(), std::ssize(block));
    for (int i = 0; const int voxel : block)
      prewhiten(series.col(voxel), static_cast<float>(coefficient), part.col(i++));
    const Eigen::MatrixXf effects = weights * solver.fit(part);
    for (int i = 0; const int voxel : block) {
      estimates.effects.col(voxel) = effects.col(i);
      estimates.variances.col(voxel) = factors * part.col(i).squaredNorm();
      on_residuals(voxel, part.col(i++));
    }
  }
}

}  // namespace

Eigen::ArrayXXf t_values(const Eigen::ArrayXXf& effects, const Eigen::ArrayXXf& variances) {
  constexpr float kFlat = 1e-12F;
  return (variances > kFlat).select(effects / variances.sqrt(), 0);
}

Estimates fit_glm(const Eigen::MatrixXf& series, const Eigen::MatrixXd& design,
                  const Eigen::MatrixXd& contrasts, bool is_autoregressive) {
  const auto kept = Eigen::seq(0, series.rows() - 1, 1 + ((series.rows() - 1) / kResidualVolumes));
  Estimates estimates{Eigen::ArrayXXf(contrasts.rows(), series.cols()),
                      Eigen::ArrayXXf(contrasts.rows(), series.cols()), 0,
                      Eigen::MatrixXf(kept.size(), series.cols())};
  std::vector<int> all(series.cols());
  std::ranges::iota(all, 0);
  std::map<int, std::vector<int>> groups;
  estimate(series, all, design, contrasts, 0, estimates, [&](int voxel, const auto& residuals) {
    estimates.residuals.col(voxel) = residuals(kept);
    if (is_autoregressive) groups[correlation_hundredths(residuals)].push_back(voxel);
  });
  for (const auto& [hundredths, voxels] : groups)
    estimate(series, voxels, design, contrasts, hundredths / 100.0, estimates,
             [](int, const auto&) {});
  return estimates;
}

Eigen::MatrixXf regress_out(Eigen::MatrixXf series, const Eigen::MatrixXd& design) {
  LeastSquares(design).fit(series);
  return series;
}

}  // namespace boldloop
