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

}  // namespace boldloop
