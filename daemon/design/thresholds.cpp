#include "design/thresholds.h"

#include <bit>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/tools/roots.hpp>
#include <numbers>

namespace boldloop {
namespace {

// Each voxel's place in a mask, or -1.
class Places {
 public:
  Places(const Mask& mask, const Grid& grid) : grid_(grid), places_(grid.voxel_count(), -1) {
    for (int i = 0; i < std::ssize(mask); ++i) places_[mask[i]] = i;
  }

  // One step on along each axis whose bit is set.
  [[nodiscard]] int beside(int index, unsigned axes) const {
    const Eigen::Array3i voxel =
        grid_.voxel_at(index) +
        Eigen::Array3<unsigned>(axes & 1U, axes >> 1U & 1U, axes >> 2U).cast<int>();
    return grid_.contains(voxel) ? places_[grid_.index_of(voxel)] : -1;
  }

 private:
  Grid grid_;
  std::vector<int> places_;
};

bool includes(unsigned axes, unsigned part) { return (axes & part) == part; }

double expected_euler_characteristic(double t, double dof, const Eigen::Array4d& resels) {
  constexpr double kTurn = 2 * std::numbers::pi;
  const double unit = std::sqrt(4 * std::numbers::ln2 / kTurn);
  const double tail = std::pow(1 + (t * t / dof), (1 - dof) / 2) / std::sqrt(kTurn);
  const double ratio = boost::math::tgamma_ratio((dof + 1) / 2, dof / 2) / std::sqrt(dof / 2);
  const Eigen::Array4d densities(cdf(complement(boost::math::students_t(dof), t)), unit * tail,
                                 std::pow(unit, 2) * tail * ratio * t,
                                 std::pow(unit, 3) * tail * (((dof - 1) / dof * t * t) - 1));
  return (resels * densities).sum();
}

}  // namespace

double uncorrected_threshold(double p, double dof) {
  return quantile(complement(boost::math::students_t(dof), p));
}

Eigen::Array3d neighbour_correlations(const Eigen::MatrixXf& residuals, const Mask& mask,
                                      const Grid& grid) {
  const Places places(mask, grid);
  const Eigen::VectorXf lengths = residuals.colwise().norm();
  Eigen::Array3d sums = Eigen::Array3d::Zero(), counts = Eigen::Array3d::Zero();
  for (int i = 0; i < std::ssize(mask); ++i) {
    for (unsigned axis = 0; axis < 3; ++axis) {
      const int next = places.beside(mask[i], 1U << axis);
      if (next < 0 || !(lengths[i] * lengths[next] > 0)) continue;
      sums[axis] += residuals.col(i).dot(residuals.col(next)) / (lengths[i] * lengths[next]);
      ++counts[axis];
    }
  }
  return sums / counts.max(1);
}

Eigen::Array4d count_resels(const Mask& mask, const Grid& grid,
                            const Eigen::Array3d& correlations) {
  // Points, edges, faces and cubes within the mask, by the axes that they extend along.
  const Places places(mask, grid);
  Eigen::Array<double, 8, 1> cells = Eigen::Array<double, 8, 1>::Zero();
  for (const int index : mask) {
    Eigen::Array<double, 8, 1> is_whole = Eigen::Array<double, 8, 1>::Ones();
    for (unsigned corner = 1; corner < 8; ++corner) {
      if (places.beside(index, corner) >= 0) continue;
      for (unsigned axes = corner; axes < 8; ++axes)
        is_whole[axes] *= includes(axes, corner) ? 0 : 1;
    }
    cells += is_whole;
  }
  // For Gaussian smoothness, a voxel's width in FWHMs.
  const Eigen::Array3d widths =
      (correlations.max(1e-6).min(1).log() / (-2 * std::numbers::ln2)).sqrt();
  Eigen::Array4d resels = Eigen::Array4d::Zero();
  for (unsigned part = 0; part < 8; ++part) {
    double size = 1;
    for (unsigned axis = 0; axis < 3; ++axis) size *= includes(part, 1U << axis) ? widths[axis] : 1;
    for (unsigned axes = part; axes < 8; ++axes) {
      if (includes(axes, part))
        resels[std::popcount(part)] +=
            std::pow(-1, std::popcount(axes ^ part)) * cells[axes] * size;
    }
  }
  return resels;
}

double family_wise_threshold(double p, double dof, const Eigen::Array4d& resels,
                             double voxel_count) {
  const double lowest = uncorrected_threshold(p, dof);
  const double bonferroni = uncorrected_threshold(p / voxel_count, dof);
  const auto excess = [&](double t) { return expected_euler_characteristic(t, dof, resels) - p; };
  if (!(excess(bonferroni) < 0 && excess(lowest) > 0)) return bonferroni;
  return boost::math::tools::bisect(excess, lowest, bonferroni,
                                    boost::math::tools::eps_tolerance<double>(30))
      .second;
}

}  // namespace boldloop
