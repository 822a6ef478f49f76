#pragma once

#include "preprocess/motion.h"
#include "preprocess/reference.h"
#include "volume/spline.h"

namespace boldloop {

// An axis with fewer voxels says nothing about movement along it.
inline constexpr int kMinRegisteredVoxels = 3;

// A spline near a volume's edge leans on voxels that were not scanned. A point's weight falls
// from 1 to 0 between these distances from the outermost voxel centres.
inline constexpr float kTrustedInsetVoxels = 0.75F;
inline constexpr float kUntrustedInsetVoxels = 0.25F;

// The points of the reference at which registration compares volumes.
struct Landmarks {
  static constexpr int kValue = 6;

  Points points;
  // For each point: how its value changes with three translations and three rotations about the
  // grid's centre, in world axes and per mm; then the value itself.
  Eigen::Array<float, Eigen::Dynamic, kValue + 1> terms;
};

// Up to `count` points in and around the brain, where `image` changes most. `image` is the
// reference volume, blurred or not.
Landmarks choose_landmarks(const Reference& reference, const PaddedVolume& image, int count);

// Weighted sums of products over the landmarks: their terms, then the residual.
struct Moments {
  static constexpr int kResidual = Landmarks::kValue + 1;

  Eigen::Matrix<double, kResidual + 1, kResidual + 1> products;
  double weight;
};

// The residual is samples / gain - value. Points that `map` takes out of `size` have no weight.
Moments sum_moments(const Landmarks& landmarks, const float* samples, float gain,
                    const Eigen::Affine3d& map, const Eigen::Array3i& size);

}  // namespace boldloop
