#pragma once

#include <optional>
#include "base/clock.h"

namespace boldloop {

// Sources can only tell when they saw a volume, which is too late if the daemon was held up. So
// during a run it wakes often, and notes when it last had nothing to do.
class Pulse {
 public:
  static constexpr std::chrono::milliseconds kInterval{100};

  Pulse(Clock::duration tr, Clock::time_point now) : tr_(tr), idle_(now), due_(now + kInterval) {}

  // After a restart: the last volume that the daemon before this one answered, and when.
  void resume(int index, Clock::time_point time, Clock::time_point now);

  [[nodiscard]] Clock::time_point deadline() const { return due_; }
  void pass_time(Clock::time_point now);
  void note_work(Clock::time_point now) { due_ = now + kInterval; }
  [[nodiscard]] Clock::time_point last_idle() const { return idle_; }

  // When it was seen or, if it may well have waited unseen, when the scanner's pace had it due.
  Clock::time_point arrival_time(int index, Clock::time_point seen);

 private:
  Clock::duration tr_;
  Clock::time_point idle_, due_, last_time_;
  std::optional<int> last_index_;
};

}  // namespace boldloop
