#include "session/record/markers.h"

#include <cmath>

#include "base/text.h"

namespace boldloop {

namespace {

// A screen shows a block a frame or two after the round time at which it was due. Where that time
// is a volume's, the frame would shift every label of the block by a whole TR.
double as_meant_s(double time_s) {
  constexpr double kRoundSeconds = 0.5, kTwoFramesSeconds = 0.035;
  const double round_s = std::round(time_s / kRoundSeconds) * kRoundSeconds;
  return std::abs(time_s - round_s) <= kTwoFramesSeconds ? round_s : time_s;
}

}  // namespace

Events Markers::events(const pb::RunClock& clock, unsigned format) const {
  constexpr double kOpenEndedSeconds = 3600;
  Events events{"the markers", {}};
  auto next = durations_s_.begin();
  for (const auto& [key, duration_s] : durations_s_) {
    const auto& [onset_s, name] = key;
    // Markers of one moment do not end each other. In format 1 they did, in the order of names.
    while (next != durations_s_.end() &&
           (format < 2 ? next->first <= key : next->first.first <= onset_s))
      ++next;
    if (fold_case(name) == kRestName) continue;
    const double until_next_s =
        next == durations_s_.end() ? kOpenEndedSeconds : next->first.first - onset_s;
    Event& event = events.list.emplace_back(
        Event{(onset_s - clock.start_s()) * clock.rate(),
              (duration_s > 0 ? duration_s : until_next_s) * clock.rate(), name});
    if (format < 2) continue;
    const double end_s = as_meant_s(event.onset_s + event.duration_s);
    event.onset_s = as_meant_s(event.onset_s);
    if (end_s > event.onset_s) event.duration_s = end_s - event.onset_s;
  }
  return events;
}

}  // namespace boldloop
