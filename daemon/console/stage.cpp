#include "console/stage.h"

#include <ranges>

#include "session/setup/preflight.h"

namespace boldloop {
namespace {

void add_cues(const Screen& screen, const Events& events, const std::vector<std::string>& secrets,
              pb::StageRun& run) {
  std::map<std::string, pb::Cue> cues;
  const auto cue_of = [&](const std::string& name) -> const pb::Cue& {
    const auto [place, is_new] = cues.try_emplace(name);
    if (!is_new) return place->second;
    const auto [text, picture, is_masked] = screen.cue_for(name, secrets);
    place->second.set_text(text);
    if (!picture.empty()) place->second.set_picture(std::string(kPicturesPath) + picture);
    place->second.set_is_masked(is_masked);
    return place->second;
  };
  *run.mutable_rest() = cue_of(std::string(kRestName));
  for (const Event& event : events.list) {
    if (event.name == kRestName) continue;
    run.set_end_s(std::max(run.end_s(), event.onset_s + event.duration_s));
    if (cue_of(event.name).ByteSizeLong() == 0) continue;
    pb::Cue& cue = *run.add_cues() = cue_of(event.name);
    cue.set_onset_s(event.onset_s);
    cue.set_duration_s(event.duration_s);
  }
}

std::vector<std::string> classes_under(const Study& study, const History& history, unsigned model) {
  const auto& classes = history.model_record(model).news().classes();
  return classes.empty() ? known_classes(study, nullptr)
                         : std::vector(classes.begin(), classes.end());
}

// A target that the config or the operator has once fixed stays secret, whatever is chosen later.
std::string any_target(std::initializer_list<std::string> targets) {
  const auto* fixed = std::ranges::find_if_not(targets, &std::string::empty);
  return fixed == targets.end() ? "" : *fixed;
}

pb::StageRun latest_run(const Study& study, const Watch& watch) {
  const RunHistory& run = *watch.history().run();
  pb::StageRun shown;
  shown.set_run(run.number);
  shown.set_type(run.begin.type());
  shown.set_tr_s(run.begin.tr_s());
  shown.set_end_s(run.expected_count() * run.begin.tr_s());
  if (const auto clock = run.stimulus.clock()) *shown.mutable_clock() = *clock;
  add_cues(study.screen, watch.events(),
           secrets_of(run.type(),
                      any_target({run.target, run.begin.target(),
                                  study.plan.at(static_cast<int>(run.begin.planned_run())).target}),
                      classes_under(study, watch.history(), run.begin.model())),
           shown);
  return shown;
}

pb::StageRun next_run(const Study& study, const History& history) {
  const RunPlan planned = study.plan.at(history.next_planned_run());
  // Not the TR of a run which was set aside, since it may have been a field map.
  const auto kept = std::ranges::find_if(history.runs, &RunHistory::is_kept);
  pb::StageRun shown;
  shown.set_type(name_of(planned.type));
  shown.set_tr_s(kept == history.runs.end() ? study.plan.known_tr_s() : kept->begin.tr_s());
  shown.set_follows_markers(planned.follows_markers);
  add_cues(study.screen, study.plan.known_events(planned),
           secrets_of(planned.type, any_target({history.target.value_or(""), planned.target}),
                      classes_under(study, history, history.next_model())),
           shown);
  StimulusLog early = history.early_log();
  early.triggers.expect(shown.tr_s(), study.settings.session.unsaved_triggers, std::nullopt);
  if (const auto clock = early.clock()) *shown.mutable_clock() = *clock;
  return shown;
}

}  // namespace

pb::Stage make_stage(const Study& study, const Watch& watch) {
  const History& history = watch.history();
  pb::Stage stage;
  if (history.is_running()) *stage.mutable_present() = latest_run(study, watch);
  if (const RunHistory* last = history.run();
      last != nullptr && last->outcome() == Outcome::kAborted && last->can_go_on())
    *stage.mutable_stalled() = latest_run(study, watch);
  *stage.mutable_next() = next_run(study, history);
  const Settings& settings = study.settings;
  stage.set_unsaved_triggers(settings.session.unsaved_triggers);
  stage.set_is_intermittent(settings.feedback.timing == "intermittent");
  stage.set_session_id(history.id);
  stage.set_gauge(settings.screen.gauge);
  stage.mutable_trigger_keys()->Assign(settings.screen.trigger_keys.begin(),
                                       settings.screen.trigger_keys.end());
  for (const std::string& name : std::views::keys(study.screen.pictures()))
    stage.add_pictures(std::string(kPicturesPath) + name);
  return stage;
}

pb::StageVolume for_participant(const pb::Prediction& whole, double age_s) {
  pb::StageVolume shown;
  shown.set_run(whole.run());
  shown.set_volume(whole.volume());
  shown.set_time_s(whole.time_s());
  shown.set_age_s(age_s);
  shown.set_token(whole.clock().token());
  if (!whole.has_feedback()) return shown;
  shown.set_feedback(whole.feedback());
  shown.set_reward(whole.reward());
  shown.set_threshold(whole.threshold());
  return shown;
}

std::vector<pb::StageVolume> latest_for_participant(const Watch& watch, double now_unix_time_s) {
  std::vector<pb::StageVolume> volumes;
  for (const auto& entry : {watch.last_feedback,
                            watch.recent_volumes.empty() ? nullptr : watch.recent_volumes.back()}) {
    if (entry)
      volumes.push_back(
          for_participant(entry->record.volume().prediction(),
                          std::max(0.0, now_unix_time_s - entry->record.unix_time_s())));
  }
  return volumes;
}

}  // namespace boldloop
