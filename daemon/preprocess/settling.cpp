#include "preprocess/settling.h"

namespace boldloop {

bool Settling::is_over() const {
  constexpr int kMostVolumes = 30;
  return share_ == 0 || count_ == kMostVolumes;
}

// By counting points, and not by their mean: a movement makes about as many brighter as darker.
bool Settling::is_unlike_first(const Eigen::Ref<const Eigen::ArrayXf>& values) const {
  constexpr float kDropout = 0.8F;
  constexpr int kSteadyVolumes = 6;
  if (steady_count_ >= kSteadyVolumes) return false;
  // The points of tissue in `high` that are darker in `low`.
  const auto count = [](const auto& high, const auto& low, float share) {
    return (high > 0.75F * high.mean() && low < share * high).count();
  };
  const auto has_fallen = [&](const auto& high, const auto& low, bool or_in_part) {
    const auto tissue_count = (high > 0.75F * high.mean()).count();
    const auto dropped_count = or_in_part ? count(high, low, kDropout) : 0;
    return 3 * count(high, low, 1 - share_) > 2 * tissue_count ||
           (50 * dropped_count > tissue_count && dropped_count > 5 * count(low, high, kDropout));
  };
  // At the very start, slices may have dropped out of any volume. A lone dark one is no steady
  // state either.
  return has_fallen(first_, values, steady_count_ == 1) ||
         (steady_count_ <= 2 && has_fallen(values, first_, true));
}

// Of two volumes that differ by a band, the sound one is nearer to the reference. Without one it is
// the brighter, since signal is lost far more often than gained. Or it is the one that lasts
// longer.
bool Settling::shows_band_in_first(const Eigen::Ref<const Eigen::ArrayXf>& values,
                                   std::optional<double> mismatch) {
  const Band band = bands_.compare(first_, values);
  rival_count_ = band == Band::kNone ? 0 : rival_count_ + 1;
  const bool is_sounder = mismatch ? mismatch < first_mismatch_ : band == Band::kBrighter;
  return band != Band::kNone && (is_sounder || rival_count_ > steady_count_);
}

bool Settling::begins_anew(const Eigen::Ref<const Eigen::ArrayXf>& values,
                           std::optional<double> mismatch) {
  if (is_over()) return false;
  const bool is_first = count_++ == 0;
  const bool is_unlike =
      !is_first && (is_unlike_first(values) || shows_band_in_first(values, mismatch));
  if (is_first || is_unlike) {
    first_ = values;
    first_mismatch_ = mismatch;
    steady_count_ = rival_count_ = 0;
  }
  if (rival_count_ == 0) ++steady_count_;
  return is_unlike;
}

}  // namespace boldloop
