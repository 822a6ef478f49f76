#include "session/live/outlook.h"

#include "base/error.h"
#include "session/feedback/kind.h"
#include "session/feedback/obstacle.h"

namespace boldloop {

Outlook look_ahead(const Study& study, const History& history, const Model* model, double tr_s) {
  Outlook outlook;
  RunPlan& run = outlook.run = study.plan.at(history.next_planned_run());
  run.target = history.target.value_or(run.target);
  const Settings settings = settings_under(model, study.user);
  BaselineKind baseline = BaselineKind::kRunning;
  try {
    if (tr_s > 0) outlook.events = study.plan.present_events(run, tr_s, study.rest_names(model));
    baseline = best_baseline(settings, tr_s, outlook.events, run.follows_markers);
  } catch (const InputError& error) {
    outlook.events.reset();
    outlook.events_problem = error.what();
  }
  const FeedbackKind& kind = feedback_kind(settings);
  const bool needs_classifier = kind.needs_training();
  const TrainedReadout* classifier = model != nullptr ? trained_for(*model, baseline) : nullptr;
  if (model != nullptr)
    outlook.baseline = name_of(classifier != nullptr ? classifier->baseline : baseline);
  const bool had_no_choice = needs_classifier && run.type != RunType::kTraining &&
                             classifier != nullptr && model->readouts.size() == 1;
  outlook.lacks_rest = outlook.events && baseline == BaselineKind::kRunning && !had_no_choice;
  if (run.type != RunType::kFeedback || !needs_classifier) return outlook;

  const bool only_decodes = kind.basis == Basis::kClassifier && run.place == 0 &&
                            run.target.empty() && !outlook.events && !run.follows_markers;
  if (only_decodes && classifier != nullptr) return outlook;
  const bool is_accepted = history.is_accepted(history.next_model());
  outlook.obstacle = lack_of_classifier(classifier, is_accepted);
  if (const unsigned disowned = history.disowned_run_of(history.next_model());
      disowned > 0 && !is_accepted)
    outlook.obstacle = fmt::format(
        "the model was trained on run {}, which is excluded. Scan or include enough training runs "
        "for a new one; boldloop ctl accept uses this one all the same.",
        disowned);
  if (!outlook.obstacle.empty() || kind.basis != Basis::kClassifier || !run.target.empty() ||
      run.follows_markers)
    return outlook;
  if (outlook.events) {
    outlook.obstacle = lack_of_target(*outlook.events, model->classes);
  } else {
    outlook.obstacle = "it has neither events nor a target. Give one with boldloop ctl target.";
  }
  return outlook;
}

}  // namespace boldloop
