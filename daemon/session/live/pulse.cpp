#include "session/live/pulse.h"

#include <algorithm>

namespace boldloop {

void Pulse::resume(int index, Clock::time_point time, Clock::time_point now) {
  constexpr std::chrono::seconds kTimeToReconnect(1);
  last_index_ = index;
  last_time_ = idle_ = time;
  due_ = now + kTimeToReconnect;
}

void Pulse::pass_time(Clock::time_point now) {
  if (now < due_) return;
  if (now < due_ + kInterval) idle_ = now;
  due_ = now + kInterval;
}

Clock::time_point Pulse::arrival_time(int index, Clock::time_point seen) {
  if (last_index_ && index <= *last_index_) return seen;
  const auto due =
      last_index_ ? std::max(idle_, last_time_ + ((index - *last_index_) * tr_)) : seen;
  last_index_ = index;
  last_time_ = seen - due > 2 * kInterval ? due : seen;
  return last_time_;
}

}  // namespace boldloop
