#include "preprocess/settling.h"

namespace boldloop {

bool Settling::is_over() const {
  constexpr int kSteadyVolumes = 6, kMostVolumes = 30;
  return share_ == 0 || steady_count_ == kSteadyVolumes || count_ == kMostVolumes;
}

// By most of the tissue, and not by its mean: a movement makes as many points brighter as darker.
bool Settling::is_unlike_first(const Eigen::Ref<const Eigen::ArrayXf>& values) const {
  if (values.size() != first_.size()) return true;
  const auto is_tissue = first_ > 0.75F * first_.mean();
  const auto is_most = [&](const auto& points) {
    return 3 * (is_tissue && points).count() > 2 * is_tissue.count();
  };
  // A lone dark volume is no steady state either.
  return is_most(values < (1 - share_) * first_) ||
         (steady_count_ == 1 && is_most(values > (1 + share_) * first_));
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
