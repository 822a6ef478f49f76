#pragma once

#include "session/record/markers.h"
#include "session/record/trigger_clock.h"

namespace boldloop {

// What the stimulus program said of one run, with times on its own clock.
struct StimulusLog {
  std::string token;
  TriggerClock triggers;
  Markers markers;
  std::map<int, double> shown_s;  // By volume.
  unsigned next_trigger = 0;      // By the program's own count, to know one that is sent again.
  bool follows_clock = false;     // The program times its cues by the clock that is fitted here.

  [[nodiscard]] bool has_trigger() const { return next_trigger > 0; }
  [[nodiscard]] bool is_empty() const { return !has_trigger() && markers.size() == 0; }
  // Whether a trigger, marker or display adds nothing to it.
  [[nodiscard]] bool has(const pb::ControlRequest& request) const;
  // `heard_s` is when it happened, on the session's clock.
  void add(const pb::ControlRequest& request, double heard_s);

  [[nodiscard]] std::optional<pb::RunClock> clock() const;
  // From a volume's trigger, which has this number, until its feedback was shown.
  [[nodiscard]] std::optional<double> display_ms(int volume, int trigger) const;
};

// For a run whose triggers tell nothing better.
pb::RunClock clock_from(double start_s);

}  // namespace boldloop
