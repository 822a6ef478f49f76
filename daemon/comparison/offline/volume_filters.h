#pragma once

#include <array>

#include "base/settings.h"
#include "preprocess/resampler.h"

namespace boldloop {

inline bool needs_volume_filters(const Settings& settings) {
  const auto& offline = settings.offline;
  return !offline.normalise_mm.empty() || offline.low_pass_per_mm > 0 || offline.unsmooth;
}

// For aligned whole volumes: resampling to another grid, smoothing, its inverse, and a low-pass.
class VolumeFilters {
 public:
  // Both grids are in one space.
  VolumeFilters(Grid from, const Grid& to, const Settings& settings);

  Eigen::ArrayXf apply(Eigen::ArrayXf voxels);

 private:
  void design_gains(const Settings& settings);
  Eigen::ArrayXf through(Resampler& resampler, const Volume& volume);

  Grid from_, to_;
  PaddedVolume padded_;
  Resampler normaliser_, smoother_;
  // Cosine transforms, each cut off at its last frequency that passes. Smoothing with mirrored
  // edges only scales these cosines, so its inverse does too.
  std::array<Eigen::MatrixXd, 3> cosines_;
  // The smoothing that is to be undone, in the double precision that this needs.
  std::vector<Eigen::MatrixXd> blurs_;
  Eigen::ArrayXd gains_;  // Empty if no frequency is changed.
};

}  // namespace boldloop
