#pragma once

#include "base/settings.h"

namespace boldloop {

// A run's first volumes are bright until the magnetisation reaches its steady state. That shows
// only when a later volume is darker, and then the run begins anew.
class Settling {
 public:
  explicit Settling(const Settings& settings) : share_(settings.artifact.unsteady_share) {}

  // Takes each sound volume's brightness. True if those before it are to be forgotten.
  bool begins_anew(double level) {
    if (is_over()) return false;
    // A lone dark volume is no steady state either.
    const bool is_unlike =
        steady_count_ > 0 &&
        (level < (1 - share_) * level_ || (steady_count_ == 1 && level > (1 + share_) * level_));
    if (is_unlike) steady_count_ = 0;
    if (steady_count_++ == 0) level_ = level;
    ++count_;
    return is_unlike;
  }

  [[nodiscard]] bool is_over() const {
    return share_ == 0 || steady_count_ == kSteadyVolumes || count_ == kMostVolumes;
  }

 private:
  static constexpr int kSteadyVolumes = 6, kMostVolumes = 30;

  double share_;
  double level_ = 0;  // Of the first steady volume.
  int count_ = 0, steady_count_ = 0;
};

}  // namespace boldloop
