#pragma once

#include "preprocess/temporal.h"

namespace boldloop {

// The mean of each of a reference's regions, and then of its control regions, through the same
// baseline and regression as a decoder's voxels.
class RegionSignals {
 public:
  RegionSignals(BaselineKind kind, const Reference& reference, const Settings& settings,
                double tr_s);

  // Those to measure, region after region.
  static Mask voxels_of(const Reference& reference);

  // The regions' voxels are the measurement's last. False while there is no baseline.
  bool push(const Measurement& measurement, bool is_rest);

  [[nodiscard]] const Eigen::ArrayXf& means() const { return means_; }
  // As fractions.
  [[nodiscard]] const Eigen::ArrayXf& changes() const { return stages_.change(); }

 private:
  std::vector<Eigen::Index> sizes_;
  Eigen::ArrayXf means_;
  TemporalStages stages_;
};

}  // namespace boldloop
