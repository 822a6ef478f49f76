#pragma once

#include "preprocess/artifacts.h"
#include "preprocess/measurement.h"
#include "preprocess/settling.h"
#include "preprocess/spatial.h"

namespace boldloop {

// The first half of the causal pipeline: from a stored volume to aligned values and their quality.
// It knows nothing of the schedule. A Cleaner is the second half.
class Measurer {
 public:
  Measurer(const Reference& reference, const Settings& settings, double tr_s, const Mask& voxels);

  // Volumes come in rising order. The result lasts until the next call.
  const Measurement& push(const VolumeView& packed, int volume_index, Stopwatch& stopwatch);

  [[nodiscard]] const Measurement& measurement() const { return measurement_; }
  [[nodiscard]] const SpatialStages& spatial() const { return spatial_; }

 private:
  void measure(const Grid& grid, int volume_index);

  int discard_volumes_;
  double tr_s_;
  Grid grid_;

  SpatialStages spatial_;
  Settling settling_;
  ArtifactDetector artifacts_;
  Measurement measurement_;
};

}  // namespace boldloop
