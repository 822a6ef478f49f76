#include "preprocess/spikes.h"

#include <algorithm>

namespace boldloop {

bool SpikeDetector::is_spike(const Eigen::Ref<const Eigen::ArrayXf>& values) {
  constexpr float kTimesUsual = 3;
  // As shares of the intensity: below the first nothing matters, and before the usual change is
  // known only a gross one counts.
  constexpr float kSmallestSpike = 0.02F, kSmallestFirstSpike = 0.05F;
  constexpr int kMemoryVolumes = 20;

  now_ = values / values.matrix().norm();
  // A change that stays is a spike only once.
  const float change = volume_count_ == 0 ? 0
                                          : std::min((now_ - last_good_).matrix().norm(),
                                                     (now_ - previous_).matrix().norm());
  previous_ = now_;
  const float limit =
      volume_count_ < 2 ? kSmallestFirstSpike : std::max(kSmallestSpike, kTimesUsual * usual_);
  // A spike counts only up to the limit, but it counts, so that lasting noise becomes usual.
  if (volume_count_ > 0)
    usual_ += (std::min(change, limit) - usual_) /
              static_cast<float>(std::min(volume_count_, kMemoryVolumes));
  ++volume_count_;
  if (change <= limit) last_good_ = now_;
  return change > limit;
}

}  // namespace boldloop
