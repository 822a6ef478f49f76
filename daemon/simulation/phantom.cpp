#include "simulation/phantom.h"

#include <boost/random/normal_distribution.hpp>

#include "preprocess/resampler.h"

namespace boldloop {
namespace {

constexpr float kSharedResponse = 0.01F;
constexpr float kPatternResponse = 0.006F;

// 1 inside an ellipsoid and 0 outside, with an edge about as soft as a voxel makes it.
double inside(const Eigen::Array3d& at_mm, const Eigen::Array3d& centre_mm,
              const Eigen::Array3d& radii_mm) {
  const double depth_mm =
      (1 - ((at_mm - centre_mm) / radii_mm).matrix().norm()) * radii_mm.minCoeff();
  return 1 / (1 + std::exp(-depth_mm));
}

}  // namespace

Eigen::ArrayXf white_noise(Eigen::Index count, std::mt19937& random) {
  boost::random::normal_distribution<float> normal;
  return Eigen::ArrayXf::NullaryExpr(count, [&] { return normal(random); });
}

Eigen::ArrayXf smooth_noise(const Grid& grid, double fwhm_mm, std::mt19937& random) {
  const Eigen::ArrayXf noise = transformed({grid, white_noise(grid.voxel_count(), random)},
                                           Eigen::Isometry3d::Identity(), fwhm_mm);
  return noise / std::sqrt(noise.square().mean());
}

Phantom make_phantom(const Grid& grid, int class_count, const Cortex& cortex,
                     std::mt19937& random) {
  const Eigen::ArrayXf folds = smooth_noise(grid, 9, random);
  Phantom phantom{{grid, Eigen::ArrayXf(grid.voxel_count())}, {}};
  Eigen::ArrayXf visual(grid.voxel_count());
  for (int i = 0; i < grid.voxel_count(); ++i) {
    const Eigen::Array3d at = grid.to_world * grid.voxel_at(i).cast<double>().matrix();
    const Eigen::Array3d half(std::abs(at.x()), at.y(), at.z());  // Left and right alike.
    const Eigen::Array3d centre(0, -8, 2);
    const double brain =
        std::max(inside(at, centre, {64, 76, 48}), inside(at, {0, -45, -34}, {42, 30, 20}));
    const double deep = inside(at, centre, {48, 60, 34});
    const double tissue = 1000 - (220 * deep) +
                          (130 * (1 - (0.7 * deep)) * std::tanh(2 * folds[i])) +
                          (750 * inside(half, {11, -6, 8}, {6, 26, 9}));
    const double scalp = inside(at, centre, {77, 89, 61}) - inside(at, centre, {72, 84, 56});
    const double eyes = inside(half, {32, 72, -34}, {12, 12, 12});
    const double coil = 1 - (at.y() / 500);  // Brighter at the back, near the receive coil.
    phantom.anatomy.voxels[i] =
        static_cast<float>(coil * std::max({brain * tissue, 500 * scalp, 1500 * eyes}));
    visual[i] = static_cast<float>(brain * inside(half, cortex.centre_mm, cortex.radii_mm));
  }
  for (int c = 0; c < class_count; ++c) {
    phantom.responses.emplace_back(
        visual * (kSharedResponse +
                  (kPatternResponse * smooth_noise(grid, cortex.pattern_fwhm_mm, random))));
  }
  return phantom;
}

}  // namespace boldloop
