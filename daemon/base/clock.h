#pragma once

#include <chrono>

namespace boldloop {

using Clock = std::chrono::steady_clock;

inline double to_ms(Clock::duration duration) {
  return std::chrono::duration<double, std::milli>(duration).count();
}

inline Clock::duration from_s(double seconds) {
  return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

// For records that outlive the process. Nothing is timed by it, since it can jump.
inline double unix_time_s(Clock::time_point time = Clock::now()) {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch() +
                                       (time - Clock::now()))
      .count();
}

}  // namespace boldloop
