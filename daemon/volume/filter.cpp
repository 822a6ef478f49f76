#include "volume/filter.h"

#include <cmath>
#include <numbers>

namespace boldloop {
namespace {

// Taps below this change no voxel by more than the rounding of a 16-bit image.
constexpr double kNegligibleTap = 2e-5;

Filter::Taps design_taps(double sigma, Filter::Output output) {
  constexpr int kReach = Filter::kMaxRadius;
  // Cut at four sigma, as SciPy and nilearn do.
  const int radius = std::min(static_cast<int>(std::lround(4 * sigma)), kReach);
  const auto gaussian = [&](int k) { return k == 0 ? 1 : std::exp(-k * k / (2 * sigma * sigma)); };
  // The inverse of the cubic B-spline's (1 4 1) / 6, up to a factor (Unser 1999).
  const auto prefilter = [&](int k) -> double {
    if (output == Filter::Output::kVoxels) return k == 0 ? 1 : 0;
    return std::pow(std::numbers::sqrt3 - 2, std::abs(k));
  };

  Eigen::Array<double, kReach + 1, 1> weights;
  weights.setZero();
  for (int k = 0; k <= kReach; ++k) {
    for (int j = -radius; j <= radius; ++j) weights[k] += gaussian(j) * prefilter(k - j);
  }
  const auto sum_within = [&](int reach) {
    return (2 * weights.head(reach + 1).sum()) - weights[0];
  };
  Filter::Taps taps{.radius = kReach};
  while (std::abs(weights[taps.radius]) < kNegligibleTap * sum_within(kReach)) --taps.radius;
  Eigen::ArrayXf::Map(taps.weights.data(), kReach + 1) =
      (weights / sum_within(taps.radius)).cast<float>();
  return taps;
}

}  // namespace

void Filter::make_room(const Eigen::Array3i& size) {
  const Eigen::Array3i padded = size + 2 * (kMaxRadius + kRowAlignment);
  after_z_.resize((padded.prod() / padded.minCoeff()) + kVectorSlack);
  after_y_.resize(after_z_.size());
}

void Filter::design(const Eigen::Array3d& sigma_voxels, Output output) {
  for (int axis = 0; axis < 3; ++axis) taps_[axis] = design_taps(sigma_voxels[axis], output);
}

Eigen::Array3d sigma_voxels(const Grid& grid, double fwhm_mm) {
  return fwhm_mm / std::sqrt(8 * std::numbers::ln2) / grid.voxel_mm();
}

}  // namespace boldloop
