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
  if (is_under(
          {"feedback.target", "feedback.regions", "feedback.display", "feedback.accept_unfit"}))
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

// A file that several runs share may be one that the stimulus program writes anew for each.
bool has_own_file(const SessionPlan& plan, const RunPlan& run) {
  return std::ranges::count_if(plan.runs(), [&](const RunPlan& each) {
           return plan.has_file(each) && each.events == run.events;
         }) == 1;
}

std::optional<Events> events_in_file(const RunHistory& run, const Study& study, bool are_reread) {
  const RunPlan planned = study.plan.at(static_cast<int>(run.begin.planned_run()));
  if (run.type() != RunType::kTraining || planned.type != RunType::kTraining ||
      !(are_reread || has_own_file(study.plan, planned)))
    return std::nullopt;
  return study.plan.events_for(planned, run.begin.tr_s(), study.settings.labels.rest);
}

void correct_schedules(const History& history, const Study& study, const Assignments& changed,
                       pb::Correction& correction) {
  const bool are_reread = std::ranges::any_of(changed, [](const auto& each) {
    return each.first.starts_with("events.") || each.first == "labels.rest" ||
           each.first == "session.events" || each.first == "session.runs";
  });
  const int further_dummies =
      study.settings.session.unsaved_triggers - history.startup->settings.session.unsaved_triggers;
  for (const RunHistory& run : history.runs) {
    auto events =
        run.begin.follows_markers() ? run.events() : events_in_file(run, study, are_reread);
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

}  // namespace

bool has_had_feedback(const History& history) {
  return std::ranges::any_of(
      history.runs, [](const RunHistory& run) { return counts(run) && run.tally.has_feedback(); });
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
  correct_schedules(history, study, changed, correction);
  // A model that the operator has loaded owes nothing to the config.
  const pb::ModelRecord& in_use = history.model_record(history.original_of(history.next_model()));
  if (in_use.news().origin() == "loaded" && in_use.given_crc32() == 0)
    correction.set_voids_models(false);
  return correction.changes().empty() ? std::nullopt : std::optional(correction);
}

}  // namespace boldloop
