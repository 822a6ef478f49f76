#pragma once

#include <random>
#include <vector>

#include "volume/volume.h"

namespace boldloop {

// A head as EPI shows it: folded cortex, white matter, ventricles, scalp and eyes.
struct Phantom {
  Volume anatomy;
  // For each class, its response as a share of each voxel's intensity. All classes excite the
  // ventral visual cortex, each in its own fine pattern.
  std::vector<Eigen::ArrayXf> responses;
};

Phantom make_phantom(const Grid& grid, int class_count, std::mt19937& random);

// Gaussian noise of unit variance, smoothed in space.
Eigen::ArrayXf smooth_noise(const Grid& grid, double fwhm_mm, std::mt19937& random);

// The same on every platform, which std::normal_distribution is not.
Eigen::ArrayXf white_noise(Eigen::Index count, std::mt19937& random);

}  // namespace boldloop
