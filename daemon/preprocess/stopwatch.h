#pragma once

#include <array>
#include <cstdint>

#include "base/clock.h"

namespace boldloop {

// A volume's way from arrival to publication, in order.
enum class Step : std::uint8_t {
  kReceive,
  kUnpack,
  kMotion,
  kSmooth,
  kResample,
  kBaseline,
  kClassify
};
inline constexpr std::array kStepNames{"receive",  "unpack",   "motion",  "smooth",
                                       "resample", "baseline", "classify"};

// Charges the time since the last lap to a step.
class Stopwatch {
 public:
  explicit Stopwatch(Clock::time_point start = Clock::now()) : start_(start), last_(start) {}

  void lap(Step step) {
    const auto now = Clock::now();
    laps_ms_.at(static_cast<std::size_t>(step)) += to_ms(now - last_);
    last_ = now;
  }

  [[nodiscard]] const auto& laps_ms() const { return laps_ms_; }
  [[nodiscard]] double total_ms() const { return to_ms(Clock::now() - start_); }

 private:
  Clock::time_point start_, last_;
  std::array<double, kStepNames.size()> laps_ms_{};
};

}  // namespace boldloop
