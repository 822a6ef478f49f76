#include "preprocess/settling.h"

namespace boldloop {

bool Settling::is_over() const {
  constexpr int kSteadyVolumes = 6, kMostVolumes = 30;
  return share_ == 0 || steady_count_ == kSteadyVolumes || count_ == kMostVolumes;
}

// By counting points, and not by their mean: a movement makes about as many brighter as darker.
bool Settling::is_unlike_first(const Eigen::Ref<const Eigen::ArrayXf>& values) const {
  constexpr float kDropout = 0.8F;
  if (values.size() != first_.size()) return true;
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

bool Settling::begins_anew(const Eigen::Ref<const Eigen::ArrayXf>& values) {
  if (is_over()) return false;
  const bool is_unlike = steady_count_ > 0 && is_unlike_first(values);
  if (is_unlike) steady_count_ = 0;
  if (steady_count_++ == 0) first_ = values;
  ++count_;
  return is_unlike;
}

}  // namespace boldloop
