#pragma once

#include <random>
#include <vector>

#include "volume/volume.h"

namespace boldloop {

// A head as EPI shows it: folded cortex, white matter, ventricles, scalp and eyes.
struct Phantom {
  Volume anatomy;
  // For each class, its response as a share of each voxel's intensity. All classes excite the
  // same cortex, each in its own fine pattern.
  std::vector<Eigen::ArrayXf> responses;
};

// An ellipsoid in the right half of the head, and its mirror image.
struct Cortex {
  Eigen::Array3d centre_mm, radii_mm;
  double pattern_fwhm_mm;
};

Phantom make_phantom(const Grid& grid, int class_count, const Cortex& cortex, std::mt19937& random);

// Gaussian noise of unit variance, smoothed in space.
Eigen::ArrayXf smooth_noise(const Grid& grid, double fwhm_mm, std::mt19937& random);

// The same on every platform, which std::normal_distribution is not.
Eigen::ArrayXf white_noise(Eigen::Index count, std::mt19937& random);

}  // namespace boldloop
