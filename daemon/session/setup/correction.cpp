#include "session/setup/correction.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/settings_keys.h"

namespace boldloop {
namespace {

enum class Change : std::uint8_t {
  kFree,       // It leaves recorded results and models as they are.
  kModels,     // The models must be made again.
  kTraining,   // Likewise, and feedback would mean something else.
  kFeedback,   // Feedback would mean something else.
  kRecording,  // It has left its mark on the recorded volumes.
  kParticipant,
};

Change change_of(std::string_view key) {
  const auto is_under = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](auto start) { return key.starts_with(start); });
  };
  if (key == "session.participant") return Change::kParticipant;
  if (is_under({"run.tr_s", "run.voxel_mm", "run.axes", "scanner."})) return Change::kRecording;
  if (is_under({"run.", "labels.", "artifact.", "atlas.mask", "atlas.regions", "session.classes",
                "session.unsaved_triggers"}))
    return Change::kModels;
  if (is_under({"feedback.target", "feedback.regions", "feedback.display", "feedback.accept_unfit",
                "feedback.python", "feedback.interpreter", "feedback.host"}))
    return Change::kFree;
  if (is_under({"feedback.", "trial.arm", "trial.control_target"})) return Change::kFeedback;
  Settings scratch;
  const std::vector<Key> keys = keys_of(scratch);
  return std::ranges::find(keys, key, &Key::name)->scope == Scope::kTraining ? Change::kTraining
                                                                             : Change::kFree;
}

bool counts(const RunHistory& run) { return !run.is_excluded && (!run.close || run.is_complete()); }

void check_allowed(const History& history, Change change, const std::string& fact) {
  constexpr std::string_view kRemedy = "Use its own config to resume it, or choose another folder";
  if (change == Change::kParticipant)
    throw InputError("holds a session with {}. {}.", fact, kRemedy);
  if (change == Change::kRecording && std::ranges::any_of(history.runs, counts))
    throw InputError(
        "holds runs that were recorded with {}. {}. If they are wrong, exclude them first.", fact,
        kRemedy);
  if ((change == Change::kTraining || change == Change::kFeedback) && has_had_feedback(history))
    throw InputError(
        "holds feedback that was given with {}. {}. If it was wrong, exclude those runs first.",
        fact, kRemedy);
}

void check_same_arm(const History& history, const pb::Opening& now) {
  // Dropping the allocation must not be a way to look at the feedback.
  const bool is_locked = has_had_feedback(history);
  if (history.opening().is_blind() != now.is_blind() && (history.is_blind() || is_locked))
    throw InputError(
        "holds a session with another trial.allocation. Use its own config to resume it, or choose "
        "another folder.");
  if (is_locked && !now.is_blind() && history.opening().arm() != now.arm())
    throw InputError(
        "holds feedback of the {} arm, not the {} one. Check trial.arm and session.previous, or "
        "choose another folder.",
        name_of(history.opening().arm()), name_of(now.arm()));
}

// A stimulus program may write one file anew for each run. What it holds now is then no correction.
bool is_still_its_file(const RunHistory& run, const History& history, const Study& study) {
  const auto place_of = [](const RunHistory& each) {
    return static_cast<int>(each.begin.planned_run());
  };
  const auto sources = study.plan.sources_of(study.plan.at(place_of(run)));
  const auto has_it = [&](const RunPlan& each) {
    return study.plan.has_file(each) && study.plan.sources_of(each) == sources;
  };
  int same_count = 0;
  bool has_varied = false, is_last = true;
  for (const RunHistory& other : history.runs) {
    if (!has_it(study.plan.at(place_of(other)))) continue;
    const bool is_same = events_of(other.begin).list == events_of(run.begin).list;
    same_count += is_same && other.is_kept() ? 1 : 0;
    has_varied = has_varied || !is_same;
    is_last = other.number <= run.number;
  }
  if (std::ranges::count_if(study.plan.runs(), has_it) == 1 && is_last) return true;
  if (same_count > 1 && !has_varied) return true;
  // Otherwise, only if the config now names another file, or reads the same bytes differently.
  try {
    const SessionPlan before(run.settings(), run.begin.tr_s());
    const RunPlan then = before.at(place_of(run));
    return before.sources_of(then) != sources ||
           before.known_events(then).list == events_of(run.begin).list;
  } catch (const InputError&) {
    return false;
  }
}

std::optional<Events> events_in_file(const RunHistory& run, const History& history,
                                     const Study& study) {
  const RunPlan planned = study.plan.at(static_cast<int>(run.begin.planned_run()));
  if (run.type() != RunType::kTraining || planned.type != RunType::kTraining) return std::nullopt;
  auto events = study.plan.present_events(planned, run.begin.tr_s(), study.settings.labels.rest);
  const bool differs = events && events->list != run.events().value_or(Events{}).list;
  return differs && is_still_its_file(run, history, study) ? events : std::nullopt;
}

void correct_schedules(const History& history, const Study& study, pb::Correction& correction) {
  const int further_dummies =
      study.settings.session.unsaved_triggers - history.startup->settings.session.unsaved_triggers;
  for (const RunHistory& run : history.runs) {
    auto events = run.begin.follows_markers() ? run.events() : events_in_file(run, history, study);
    if (!events) continue;
    if (run.begin.follows_markers()) {
      for (Event& event : events->list) event.onset_s -= further_dummies * run.begin.tr_s();
      name_rest(*events, study.settings.labels.rest);
    }
    if (events->list == run.events().value_or(Events{}).list) continue;
    correction.add_changes(fmt::format("the events of run {}", run.number));
    if (run.type() == RunType::kTraining) correction.set_voids_models(true);
    auto& schedule = *correction.add_schedules();
    schedule.set_run(run.number);
    for (const Event& event : events->list) to_proto(event, *schedule.add_events());
  }
}

std::vector<std::string> targets_of(const Settings& settings) {
  std::vector<std::string> targets{settings.feedback.target};
  for (const PlannedRun& run : settings.session.runs) {
    if (!run.target.empty()) targets.push_back(run.target);
  }
  return targets;
}

void correct_script(const History& history, const Study& study, pb::Correction& correction) {
  const std::string &was = history.opening().script(), &is = study.opening.script();
  if (was.empty() != is.empty() && !history.runs.empty())
    check_allowed(history, Change::kFeedback, was.empty() ? "no script" : "a script");
  // A fault in it must be open to mending, even after feedback.
  if (was != is || script_function(history.startup->settings) != script_function(study.settings))
    correction.add_changes("the script");
}

}  // namespace

bool has_had_feedback(const History& history) {
  return std::ranges::any_of(
      history.runs, [](const RunHistory& run) { return counts(run) && run.tally.has_feedback(); });
}

std::optional<pb::Correction> find_mended_events(const History& history, const Study& study) {
  pb::Correction correction;
  correct_schedules(history, study, correction);
  correction.set_voids_models(false);
  return correction.changes().empty() ? std::nullopt : std::optional(correction);
}

std::optional<pb::Correction> find_correction(const History& history, const Study& study) {
  if (history.day == 0) return std::nullopt;
  const Assignments before = all_settings(history.startup->settings);
  const Assignments changed = changes(history.startup->settings, with({}, study.user));
  pb::Correction correction;
  const auto void_models_for = [&](const std::string& change) {
    correction.add_changes(change);
    correction.set_voids_models(true);
  };
  // Until there is a run, there is nothing that a corrected config could contradict.
  if (!history.runs.empty()) check_same_arm(history, study.opening);
  for (const auto& [key, value] : changed) {
    const Change change = change_of(key);
    if (!history.runs.empty())
      check_allowed(history, change, fmt::format("{} = {}, not {}", key, before.at(key), value));
    const std::string line = fmt::format("{} from {} to {}", key, before.at(key), value);
    if (change == Change::kFeedback) correction.add_changes(line);
    if (change != Change::kFeedback && change != Change::kFree) void_models_for(line);
  }
  const pb::Opening &was = history.opening(), &is = study.opening;
  if (was.day() != is.day() || (was.format() > 1 && was.previous_id() != is.previous_id()))
    void_models_for(fmt::format("session.previous, which makes this day {}", is.day()));
  if (was.format() > 1 && was.images_crc32() != is.images_crc32())
    void_models_for("the masks or images for training");
  correct_script(history, study, correction);
  correct_schedules(history, study, correction);
  if (changed.contains("session.runs")) correction.add_changes("the plan");
  if (targets_of(history.startup->settings) != targets_of(study.settings)) {
    correction.add_changes("the target");
    correction.set_clears_target(true);
  }
  // A model that the operator has loaded owes nothing to the config.
  const pb::ModelRecord& in_use = history.model_record(history.original_of(history.next_model()));
  if (in_use.news().origin() == "loaded" && in_use.given_crc32() == 0)
    correction.set_voids_models(false);
  return correction.changes().empty() ? std::nullopt : std::optional(correction);
}

}  // namespace boldloop
