#include "session/setup/session_plan.h"

#include <spdlog/spdlog.h>

#include "base/error.h"
#include "base/text.h"
#include "design/schedule.h"

namespace boldloop {

std::vector<std::string> SessionPlan::sources_of(const RunPlan& run) const {
  if (!run.events.empty()) return {run.events};
  return {settings_.session.events.begin(), settings_.session.events.end()};
}

Events SessionPlan::read(const RunPlan& run, double tr_s,
                         const std::vector<std::string>& rest_names) const {
  Settings settings = settings_;
  settings.labels.rest = rest_names;
  Events events = read_events(sources_of(run), tr_s, settings, {run.volumes});
  static_cast<void>(Schedule(events, {}, tr_s, labelling_of(settings)));
  return events;
}

SessionPlan::SessionPlan(Settings settings, double tr_s)
    : settings_(std::move(settings)), tr_s_(tr_s) {
  for (const RunPlan& run : runs()) {
    if (run.follows_markers || sources_of(run).empty() || has_file(run)) continue;
    // Only formats that count in volumes need the TR, and they are read again once it is known.
    events_[run.events] = read(run, tr_s > 0 ? tr_s : 1, settings_.labels.rest);
    follow_own_starts(events_[run.events], settings_);
  }
}

SessionPlan::SessionPlan(Settings settings, double tr_s, std::optional<Events> events)
    : settings_(std::move(settings)), tr_s_(tr_s), can_read_again_(false) {
  if (events) events_[""] = std::move(*events);
}

RunPlan SessionPlan::at(int place) const {
  const auto& session = settings_.session;
  RunPlan run;
  if (size() > 0 && (place < 1 || place > size())) return run;
  run.type = RunType::kFeedback;
  if (size() > 0) {
    const PlannedRun& listed = session.runs[place - 1];
    run = {run_type_named(listed.type), place, false, listed.events, listed.volumes, listed.target};
  }
  const bool has_only_markers =
      session.events.empty()
          ? run.type == RunType::kTraining
          : fold_case(session.events.front().filename().string()) == PlannedRun::kMarkers;
  run.follows_markers = run.events.empty() ? has_only_markers : run.events == PlannedRun::kMarkers;
  if (run.target.empty()) run.target = settings_.feedback.target;
  return run;
}

std::vector<RunPlan> SessionPlan::runs() const {
  std::vector<RunPlan> runs;
  for (int place = 1; place <= std::max(1, size()); ++place) runs.push_back(at(place));
  return runs;
}

bool SessionPlan::has_file(const RunPlan& run) const {
  return run.type != RunType::kUnplanned && !run.follows_markers && events_.contains(run.events);
}

std::optional<Events> SessionPlan::events_for(const RunPlan& run, double tr_s,
                                              const std::vector<std::string>& rest_names) const {
  if (!has_file(run)) return std::nullopt;
  if (!can_read_again_ || (tr_s == tr_s_ && rest_names == settings_.labels.rest))
    return events_.at(run.events);
  return read(run, tr_s, rest_names);
}

std::optional<Events> SessionPlan::present_events(
    const RunPlan& run, double tr_s, const std::vector<std::string>& rest_names) const {
  try {
    if (can_read_again_ && has_file(run)) return read(run, tr_s, rest_names);
  } catch (const InputError& error) {
    spdlog::warn("{}", error.what());
  }
  return events_for(run, tr_s, rest_names);
}

Events SessionPlan::known_events(const RunPlan& run) const {
  return has_file(run) ? events_.at(run.events) : Events{};
}

}  // namespace boldloop
