#include "session/record/stimulus_log.h"

#include "base/text.h"

namespace boldloop {

bool StimulusLog::has(const pb::ControlRequest& request) const {
  if (request.action() == "marker") return markers_.contains({request.time_s(), request.name()});
  return (request.action() == "shown" ? shown_s_ : triggers_s_)
      .contains(static_cast<int>(request.volume()));
}

void StimulusLog::add(const pb::ControlRequest& request) {
  if (request.action() == "shown") {
    shown_s_.emplace(request.volume(), request.time_s());
    return;
  }
  token_ = request.token();
  if (request.action() == "trigger") triggers_s_.emplace(request.volume(), request.time_s());
  if (request.action() == "marker")
    markers_.emplace(std::pair(request.time_s(), request.name()), request.duration_s());
}

void StimulusLog::keep_schedule(int unsaved_triggers) {
  triggers_s_.erase(triggers_s_.upper_bound(unsaved_triggers), triggers_s_.end());
  shown_s_.clear();
}

bool StimulusLog::is_continued_by(const pb::ControlRequest& request) const {
  if (is_empty()) return true;
  const bool begins_again =
      request.action() == "trigger" && request.volume() == 0 && !triggers_s_.empty();
  return request.token() == token_ && !(token_.empty() && begins_again);
}

double StimulusLog::trigger_s(int number, double tr_s) const {
  return triggers_s_.contains(number) ? triggers_s_.at(number) : number * tr_s;
}

Events StimulusLog::events(int unsaved_triggers, double tr_s) const {
  constexpr double kOpenEndedSeconds = 3600;
  Events events{"the markers", {}};
  for (auto marker = markers_.begin(); marker != markers_.end(); ++marker) {
    const auto& [onset_s, name] = marker->first;
    const auto next = std::next(marker);
    const double until_next_s =
        next == markers_.end() ? kOpenEndedSeconds : next->first.first - onset_s;
    if (fold_case(name) == kRestName) continue;
    events.list.push_back({onset_s - trigger_s(unsaved_triggers, tr_s),
                           marker->second > 0 ? marker->second : until_next_s, name});
  }
  return events;
}

std::optional<double> StimulusLog::display_ms(int volume, int unsaved_triggers, double tr_s) const {
  if (!shown_s_.contains(volume) || triggers_s_.empty()) return std::nullopt;
  return 1000 * (shown_s_.at(volume) - trigger_s(volume + unsaved_triggers, tr_s));
}

}  // namespace boldloop
