#include "preprocess/pipeline.h"

namespace boldloop {

Pipeline::Pipeline(const Reference& reference, const Settings& settings, double tr_s,
                   const Mask& voxels, std::span<const BaselineKind> baselines)
    : discard_volumes_(settings.run.discard_volumes),
      volume_(reference.volume),
      spatial_(reference, settings, voxels) {
  const float brain_level = reference.volume.voxels(reference.brain).mean();
  for (const BaselineKind kind : baselines) {
    baselines_.emplace_back(kind, settings, tr_s, std::ssize(voxels), brain_level);
  }
}

void Pipeline::reset() {
  spatial_.reset();
  for (Baseline& baseline : baselines_) baseline.reset();
}

Status Pipeline::push(const PackedVolume& packed, int volume_index, bool is_rest,
                      Stopwatch& stopwatch) {
  if (volume_index < discard_volumes_) return status_ = Status::kDiscarded;
  unpack(packed, volume_);
  status_ = spatial_.push(volume_, stopwatch);
  if (status_ != Status::kOk) return status_;
  for (Baseline& baseline : baselines_) baseline.push(spatial_.values(), is_rest);
  stopwatch.lap(Step::kBaseline);
  return status_;
}

const Eigen::ArrayXf* Pipeline::features(std::size_t baseline) const {
  const Baseline& stage = baselines_.at(baseline);
  return status_ == Status::kOk && stage.has_change() ? &stage.change() : nullptr;
}

}  // namespace boldloop
