#include "preprocess/artifacts.h"

#include <algorithm>

namespace boldloop {

std::optional<int> find_dark_slice(const PaddedVolume& volume, double drop) {
  constexpr float kFaintShare = 0.2F;  // Above and below the head, noise decides.
  const int count = volume.size().z();
  if (drop == 0 || count < 3) return std::nullopt;
  const auto sums = Eigen::ArrayXf::Map(volume.slice_sums().data(), count);
  const float faint = kFaintShare * sums.maxCoeff();
  for (int z = 1; z + 1 < count; ++z) {
    // Two on each side, since the next one may have dropped out too.
    const float around = std::min(std::max(sums[z - 1], sums[std::max(z - 2, 0)]),
                                  std::max(sums[z + 1], sums[std::min(z + 2, count - 1)]));
    if (around > faint && sums[z] < (1 - drop) * around) return z;
  }
  return std::nullopt;
}

void ArtifactDetector::measure(const Motion& motion,
                               const Eigen::Ref<const Eigen::ArrayXf>& landmark_values) {
  if (volume_count_ == 0) return;
  displacement_mm_ = framewise_displacement_mm(motion_, motion);
  dvars_ = (landmark_values - previous_).matrix().norm() / last_good_.matrix().norm();
}

bool ArtifactDetector::is_artifact(const Motion& motion,
                                   const Eigen::Ref<const Eigen::ArrayXf>& landmark_values) {
  measure(motion, landmark_values);
  motion_ = motion;
  const bool has_jumped = displacement_mm_ > max_displacement_mm_ && max_displacement_mm_ > 0;
  if (volume_count_ == 0) last_good_ = previous_ = landmark_values;
  const bool has_spike = is_spike(landmark_values);
  ++volume_count_;
  return has_jumped || (has_spike && times_usual_ > 0);
}

bool ArtifactDetector::is_spike(const Eigen::Ref<const Eigen::ArrayXf>& values) {
  // As shares of the intensity: below the first nothing matters, and before the usual change is
  // known only a gross one counts.
  constexpr float kSmallestSpike = 0.02F, kSmallestFirstSpike = 0.05F;
  constexpr int kMemoryVolumes = 20, kLongestSpikeVolumes = 4;

  const float intensity = last_good_.matrix().norm();
  previous_ = values;
  // From the last good volume, so that a spike's second volume is one, and the return is not.
  const float change = (values - last_good_).matrix().norm() / intensity;
  const float limit =
      volume_count_ < 2 ? kSmallestFirstSpike : std::max(kSmallestSpike, times_usual_ * usual_);
  // A spike counts only up to the limit, but it counts, so that lasting noise becomes usual.
  if (volume_count_ > 0)
    usual_ += (std::min({change, dvars_, limit}) - usual_) /
              static_cast<float>(std::min(volume_count_, kMemoryVolumes));
  // A change that stays is how the image now looks.
  const bool is_new_look = dvars_ <= limit && spike_count_ >= kLongestSpikeVolumes;
  if (change > limit && !is_new_look) {
    ++spike_count_;
    return true;
  }
  spike_count_ = 0;
  last_good_ = values;
  return false;
}

}  // namespace boldloop
