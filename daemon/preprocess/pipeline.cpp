#include "preprocess/pipeline.h"

namespace boldloop {

Pipeline::Pipeline(const Reference& reference, const Settings& settings, double tr_s,
                   const Mask& voxels, std::span<const BaselineKind> baselines)
    : discard_volumes_(settings.run.discard_volumes),
      volume_(reference.volume),
      spatial_(reference, settings, voxels),
      spikes_(spatial_.landmark_values().size()) {
  const float brain_level = reference.volume.voxels(reference.brain).mean();
  for (const BaselineKind kind : baselines) {
    baselines_.emplace_back(kind, settings, tr_s, std::ssize(voxels), brain_level);
  }
}

void Pipeline::reset() {
  spatial_.reset();
  spikes_.reset();
  for (Baseline& baseline : baselines_) baseline.reset();
}

Status Pipeline::push(const PackedVolume& packed, int volume_index, bool is_rest,
                      Stopwatch& stopwatch) {
  if (packed.is_missing()) return status_ = Status::kMissing;
  if (volume_index < discard_volumes_) return status_ = Status::kDiscarded;
  unpack(packed, volume_);
  status_ = spatial_.push(volume_, stopwatch);
  if (status_ != Status::kOk) return status_;
  if (spikes_.is_spike(spatial_.landmark_values())) status_ = Status::kArtifact;
  for (Baseline& baseline : baselines_) {
    baseline.compare(spatial_.values());
    if (status_ == Status::kOk) baseline.learn(spatial_.values(), is_rest);
  }
  stopwatch.lap(Step::kBaseline);
  return status_;
}

const Eigen::ArrayXf* Pipeline::features(std::size_t baseline) const {
  const Baseline& stage = baselines_.at(baseline);
  return has_prediction(status_) && stage.has_change() ? &stage.change() : nullptr;
}

}  // namespace boldloop
