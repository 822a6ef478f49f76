#include "session/record/markers.h"

#include "base/text.h"

namespace boldloop {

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
    events.list.push_back({(onset_s - clock.start_s()) * clock.rate(),
                           (duration_s > 0 ? duration_s : until_next_s) * clock.rate(), name});
  }
  return events;
}

}  // namespace boldloop
