#pragma once

#include <span>
#include <vector>

#include "preprocess/baseline.h"
#include "preprocess/spatial.h"
#include "preprocess/spikes.h"

namespace boldloop {

// The causal stages in their order, from a stored volume to features. Training, decode and serve
// all push their volumes through this.
class Pipeline {
 public:
  // Training needs the features under several baselines, and pays for the spatial stages once.
  Pipeline(const Reference& reference, const Settings& settings, double tr_s, const Mask& voxels,
           std::span<const BaselineKind> baselines);

  void reset();

  // Volumes come in rising order. One that is not ok leaves no trace in the baselines.
  Status push(const PackedVolume& packed, int volume_index, bool is_rest, Stopwatch& stopwatch);

  // For the volume last pushed. Null while that baseline warms up, or if it has no prediction.
  [[nodiscard]] const Eigen::ArrayXf* features(std::size_t baseline) const;

 private:
  int discard_volumes_;
  Volume volume_;
  SpatialStages spatial_;
  SpikeDetector spikes_;
  std::vector<Baseline> baselines_;
  Status status_ = Status::kDiscarded;
};

}  // namespace boldloop
