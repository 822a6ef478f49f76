#pragma once

#include <map>
#include <optional>
#include <set>

#include "session/source.h"

namespace boldloop {

// Puts one run's volumes in order. Each number goes on exactly once, as a volume or as a gap.
class Sequencer {
 public:
  // Bounds the memory spent on waiting: past either, the gap is passed at once.
  static constexpr std::size_t kMaxHeldVolumes = 256;
  static constexpr std::size_t kMaxHeldBytes = 512 << 20;
  // One corrupt number must not turn the rest of a run into gaps, so a longer jump needs a second
  // volume to confirm it.
  static constexpr int kMaxJumpVolumes = 1000;

  enum class Verdict : std::uint8_t { kTaken, kDuplicate, kLate, kTooFarAhead };

  struct Outputs {
    std::function<void(const Arrival&)> on_volume;
    std::function<void(int index)> on_gap;
  };

  // A volume waits this long for an earlier one.
  Sequencer(Clock::duration wait, Outputs outputs) : wait_(wait), outputs_(std::move(outputs)) {}

  // Moves from `arrival` only if it is taken.
  Verdict offer(Arrival& arrival);

  // When pass_time() has next to be called.
  [[nodiscard]] std::optional<Clock::time_point> deadline() const;
  void pass_time(Clock::time_point now);

  // Passes every gap, up to the run's length if that is known.
  void finish(int volume_count = 0);

 private:
  void release_up_to(int end);

  Clock::duration wait_;
  Outputs outputs_;
  int next_ = 0;
  int last_refused_ = -kMaxJumpVolumes;
  std::map<int, Arrival> held_;
  std::set<int> gaps_;
};

}  // namespace boldloop
