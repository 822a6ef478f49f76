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
    std::function<void(Arrival&)> on_volume;
    std::function<void(int index)> on_gap;
    std::function<void(Arrival&)> on_misnumbered;
  };

  // A volume waits `wait` for an earlier one. Those below `first` have gone on already.
  Sequencer(Clock::duration tr, Clock::duration wait, Outputs outputs, int first = 0)
      : tr_(tr), wait_(wait), outputs_(std::move(outputs)), next_(first) {}

  // Moves from `arrival` only if it is taken.
  Verdict offer(Arrival& arrival, Clock::time_point now);

  // When pass_time() has next to be called.
  [[nodiscard]] std::optional<Clock::time_point> deadline() const;
  void pass_time(Clock::time_point now);

  // Passes every gap, up to the run's length if that is known.
  void finish(int volume_count = 0);

 private:
  void release_up_to(int end);
  [[nodiscard]] bool holds_only_suspect() const;

  Clock::duration tr_, wait_;
  Outputs outputs_;
  int next_;
  int last_refused_ = -kMaxJumpVolumes;
  Clock::time_point last_arrival_;
  // A volume that came far too early for its number, and what was next then. Unless others follow
  // it, it must not turn the volumes before it into gaps.
  struct Suspect {
    int index = -1, next_then = 0;
  } suspect_;
  struct Held {
    Arrival arrival;
    Clock::time_point since;
  };
  std::map<int, Held> held_;
  std::set<int> gaps_;
};

}  // namespace boldloop
