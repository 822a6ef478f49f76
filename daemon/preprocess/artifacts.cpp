#include "preprocess/artifacts.h"

#include <algorithm>

namespace boldloop {

bool ArtifactDetector::is_artifact(const Motion& motion,
                                   const Eigen::Ref<const Eigen::ArrayXf>& landmark_values) {
  displacement_mm_ = volume_count_ == 0 ? 0 : framewise_displacement_mm(motion_, motion);
  motion_ = motion;
  const bool has_spike = is_spike(landmark_values);
  ++volume_count_;
  return (has_spike && times_usual_ > 0) ||
         (displacement_mm_ > max_displacement_mm_ && max_displacement_mm_ > 0);
}

bool ArtifactDetector::is_spike(const Eigen::Ref<const Eigen::ArrayXf>& values) {
  // As shares of the intensity: below the first nothing matters, and before the usual change is
  // known only a gross one counts.
  constexpr float kSmallestSpike = 0.02F, kSmallestFirstSpike = 0.05F;
  constexpr int kMemoryVolumes = 20;

  now_ = values / values.matrix().norm();
  dvars_ = volume_count_ == 0 ? 0 : (now_ - previous_).matrix().norm();
  // The return from a spike is no second spike.
  const float change =
      volume_count_ == 0 ? 0 : std::min((now_ - last_good_).matrix().norm(), dvars_);
  previous_ = now_;
  const float limit =
      volume_count_ < 2 ? kSmallestFirstSpike : std::max(kSmallestSpike, times_usual_ * usual_);
  // A spike counts only up to the limit, but it counts, so that lasting noise becomes usual.
  if (volume_count_ > 0)
    usual_ += (std::min(change, limit) - usual_) /
              static_cast<float>(std::min(volume_count_, kMemoryVolumes));
  if (change <= limit) last_good_ = now_;
  return change > limit;
}

}  // namespace boldloop
