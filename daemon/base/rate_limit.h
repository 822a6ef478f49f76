#pragma once

#include <algorithm>
#include "base/clock.h"

namespace boldloop {

// A token bucket.
class RateLimit {
 public:
  RateLimit(double burst, double per_s) : burst_(burst), per_s_(per_s), left_(burst) {}

  bool admits(Clock::time_point now = Clock::now()) {
    left_ = std::min(burst_, left_ + (per_s_ * to_ms(now - last_) / 1000));
    last_ = now;
    if (left_ < 1) return false;
    --left_;
    return true;
  }

 private:
  double burst_, per_s_, left_;
  Clock::time_point last_;
};

}  // namespace boldloop
