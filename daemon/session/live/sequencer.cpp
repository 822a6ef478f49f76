#include "session/live/sequencer.h"

#include <algorithm>
#include <utility>

namespace boldloop {

Sequencer::Verdict Sequencer::offer(Arrival& arrival, Clock::time_point now) {
  const int index = arrival.index;
  if (gaps_.contains(index)) return Verdict::kLate;
  if (index < next_ || held_.contains(index)) return Verdict::kDuplicate;
  if (index - next_ > kMaxJumpVolumes && std::exchange(last_refused_, index) != index - 1 &&
      !held_.contains(index - 1)) {
    return Verdict::kTooFarAhead;
  }
  constexpr int kOrdinaryJumpVolumes = 10;
  const int jump = index - next_;
  const auto silence = arrival.time - std::exchange(last_arrival_, arrival.time);
  if (held_.empty() && next_ > 0 && jump > kOrdinaryJumpVolumes && silence < jump * tr_ / 2)
    suspect_ = {index, next_};
  const std::size_t bytes = arrival.volume.bytes.size();
  held_.emplace(index, Held{std::move(arrival), now});
  const bool is_full = held_.size() > kMaxHeldVolumes || held_.size() * bytes > kMaxHeldBytes;
  release_up_to(is_full ? held_.begin()->first : next_);
  return Verdict::kTaken;
}

// Goes on past `end` for as long as no volume is missing.
void Sequencer::release_up_to(int end) {
  for (; next_ < end || held_.contains(next_); ++next_) {
    if (const auto held = held_.extract(next_)) {
      outputs_.on_volume(held.mapped().arrival);
    } else {
      gaps_.insert(next_);
      outputs_.on_gap(next_);
    }
  }
}

bool Sequencer::holds_only_suspect() const {
  return held_.size() == 1 && held_.contains(suspect_.index);
}

std::optional<Clock::time_point> Sequencer::deadline() const {
  if (held_.empty()) return std::nullopt;
  if (holds_only_suspect()) return held_.begin()->second.since + (2 * tr_);
  const auto arrived = [](const auto& entry) { return entry.second.since; };
  return arrived(*std::ranges::min_element(held_, {}, arrived)) + wait_;
}

void Sequencer::pass_time(Clock::time_point now) {
  for (auto due = deadline(); due && *due <= now; due = deadline()) {
    if (holds_only_suspect() && suspect_.next_then < next_) {
      outputs_.on_misnumbered(
          held_.extract(held_.begin()).mapped().arrival);  // The run went on without it.
    } else {
      release_up_to(held_.begin()->first);
    }
  }
}

void Sequencer::finish(int volume_count) {
  if (!held_.empty()) release_up_to(held_.rbegin()->first);
  if (volume_count - next_ <= kMaxJumpVolumes) release_up_to(volume_count);
}

}  // namespace boldloop
