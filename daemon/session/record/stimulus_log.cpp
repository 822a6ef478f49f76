#include "session/record/stimulus_log.h"

#include "session/words.h"

namespace boldloop {

bool StimulusLog::has(const pb::ControlRequest& request) const {
  const Action action = action_of(request);
  if (action == Action::kMarker) return markers.has(request);
  if (action == Action::kShown) return shown_s.contains(static_cast<int>(request.volume()));
  return request.volume() < next_trigger;
}

void StimulusLog::add(const pb::ControlRequest& request, double heard_s) {
  const Action action = action_of(request);
  if (action == Action::kShown) {
    shown_s.emplace(request.volume(), request.time_s());
    return;
  }
  token = request.token();
  if (action == Action::kMarker) {
    markers.add(request);
    return;
  }
  triggers.add({request.time_s(), heard_s});
  next_trigger = std::max(next_trigger, request.volume() + 1);
  follows_clock = follows_clock || request.follows_clock();
}

std::optional<pb::RunClock> StimulusLog::clock() const {
  auto clock = triggers.run_clock();
  if (clock) clock->set_token(token);
  return clock;
}

std::optional<double> StimulusLog::display_ms(int volume, int trigger) const {
  if (!shown_s.contains(volume) || triggers.keys().empty()) return std::nullopt;
  return 1000 * (shown_s.at(volume) - triggers.time_of(trigger));
}

pb::RunClock clock_from(double start_s) {
  pb::RunClock clock;
  clock.set_start_s(start_s);
  clock.set_rate(1);
  return clock;
}

}  // namespace boldloop
