#include "session/setup/preflight.h"

#include <fmt/ranges.h>

#include <regex>

#include "atlas/atlas.h"
#include "base/error.h"
#include "base/text.h"
#include "decode/decoder.h"
#include "session/feedback/kind.h"
#include "session/feedback/obstacle.h"

namespace boldloop {
namespace {

// One region that was drawn on two grids differs at its rim.
bool is_same_region(const Mask& a, const Mask& b) {
  constexpr double kSameDice = 0.8;
  Mask shared;
  std::ranges::set_intersection(a, b, std::back_inserter(shared));
  return 2 * static_cast<double>(shared.size()) >=
         kSameDice * static_cast<double>(a.size() + b.size());
}

bool is_same_image(const Volume& a, const Volume& b) {
  return (a.grid.size == b.grid.size).all() && a.grid.to_world.isApprox(b.grid.to_world) &&
         (a.voxels == b.voxels).all();
}

void check_masks(const Study& study) {
  const auto& model = study.first_model;
  for (const auto* image : {&study.training.mask, &study.training.roi}) {
    if (*image && model) place_mask(**image, model->reference, MaskUse::kSearch);
    if (*image && !model) check_mask_for_scanner(**image, MaskUse::kSearch);
  }
  if (model) return;
  for (const auto* images : {&study.regions, &study.control_regions, &study.training.tissues}) {
    for (const NamedImage& image : *images) check_mask_for_scanner(image, MaskUse::kRegion);
  }
}

void check_script_keys(const Study& study, const FeedbackKind& kind) {
  const auto& feedback = study.settings.feedback;
  if (kind.basis == Basis::kScript && feedback.python.empty())
    throw InputError(
        R"(feedback.kind = python needs a function. Name it as feedback.python = "lab.py:score".)");
  if (!feedback.python.empty() && study.user.contains("feedback.kind") &&
      fold_case(feedback.kind) != "python")
    throw InputError(
        "feedback.python would not be used, since feedback.kind is {}. Leave one of them out.",
        feedback.kind);
  if (kind.basis == Basis::kScript && feedback.regions.empty() &&
      study.settings.session.mask.empty() && !study.settings.atlas.mask.empty())
    throw InputError(
        "atlas.mask is placed only in training, so the script's voxels would change in "
        "mid-session. Make that mask with boldloop roi, and give it as session.mask.");
}

void check_feedback(const Study& study) {
  const Settings& settings = study.settings;
  const auto& first_model = study.first_model;
  const auto& feedback = settings.feedback;
  const FeedbackKind& kind = feedback_kind(settings);
  check_script_keys(study, kind);
  check_kind_fits(settings);
  if (!feedback.range.empty() &&
      (feedback.range.size() != 2 || feedback.range[0] == feedback.range[1]))
    throw InputError(
        "feedback.range needs two different values: the one that becomes 0, and the one that "
        "becomes 1.");
  if (!feedback.regions.empty() && feedback.regions == settings.trial.control_regions)
    throw InputError(
        "trial.control_regions are feedback.regions, so the arms would not differ. Choose others.");
  const auto require_regions = [&](std::size_t count, std::string_view key) {
    if (count < kind.region_count)
      throw InputError("feedback.kind = {} needs {} masks in {}, not {}. Add them.", kind.name,
                       kind.region_count, key, count);
  };
  for (const auto& [images, key] : {std::pair(&study.regions, "feedback.regions"),
                                    {&study.control_regions, "trial.control_regions"}}) {
    if (kind.region_count == 2 && images->size() == 2 &&
        is_same_image(images->front().volume, images->back().volume))
      throw InputError("{} names one mask twice, so its signal is constant. Give two.", key);
    // Beside a classifier, regions are only watched.
    if (kind.region_count > 0 && images->size() > kind.region_count)
      throw InputError(
          "feedback.kind = {} uses {} of the {} masks in {}, and the rest would not count. Join "
          "them into one mask, leave them out, or choose another kind.",
          kind.name, kind.region_count, images->size(), key);
  }
  require_regions(first_model ? first_model->reference.regions.size() : study.regions.size(),
                  "feedback.regions");
  if (study.arms.must_serve(pb::YOKED) && !study.arms.has_donor())
    throw InputError(
        "the yoked arm needs a donor. Set trial.donor, for every participant of a blinded trial.");
  if (!study.arms.must_serve(pb::CONTROL)) return;
  if (kind.basis == Basis::kScript || kind.basis == Basis::kRegression)
    throw InputError(
        "feedback of the kind {} has no control class or region. Take the yoked arm for a sham.",
        kind.name);
  require_regions(
      first_model ? first_model->reference.control_regions.size() : study.control_regions.size(),
      "trial.control_regions");
  if (kind.region_count == 0 && settings.trial.control_target.empty())
    throw InputError(
        "the control arm needs a class. Set trial.control_target, for every participant of a "
        "blinded trial.");
}

std::vector<RunPlan> runs_to_train_on(const Study& study) {
  std::vector<RunPlan> runs = study.plan.runs();
  std::erase_if(runs, [](const RunPlan& run) { return run.type != RunType::kTraining; });
  return runs;
}

void check_class(const Study& study, const std::string& name, const Model* model) {
  const std::vector<std::string> classes = known_classes(study, model);
  if (!name.empty() && !classes.empty() && find_class(classes, name) == kNoClass)
    throw InputError("the target \"{}\" is not a class. Give one of {}.", name,
                     fmt::join(classes, ", "));
}

void check_run(const Study& study, const RunPlan& run, bool has_classifier) {
  const Settings& settings = study.settings;
  const bool needs_classifier = feedback_kind(settings).needs_training();
  const int number = std::max(run.place, 1);
  if (needs_classifier && !has_classifier)
    throw InputError(
        "there is no model to decode with. Give --model, or begin session.runs with training "
        "runs.");
  const bool has_schedule = run.follows_markers || study.plan.has_file(run);
  if (!has_schedule && needs_classifier && is_by_trial(settings))
    throw InputError("run {} has no trials for a model of trials. Give it events or markers.",
                     number);
  if (run.type != RunType::kFeedback) return;
  if (!has_schedule && settings.feedback.timing == "intermittent")
    throw InputError("run {} has no blocks for intermittent feedback. Give it events or markers.",
                     number);
  if (feedback_kind(settings).basis != Basis::kClassifier || !run.target.empty() || run.place == 0)
    return;
  if (!has_schedule)
    throw InputError("run {} has no class to feed back. Give it a target, events or markers.",
                     number);
  const auto classes = known_classes(study, study.first_model ? &*study.first_model : nullptr);
  if (!study.plan.has_file(run) || classes.empty()) return;
  if (const std::string lack = lack_of_target(study.plan.known_events(run), classes); !lack.empty())
    throw InputError("run {} would give no feedback: {}", number, lack);
}

void check_plan(const Study& study) {
  if (study.plan.size() > 0 && study.settings.session.folder.empty())
    throw InputError(
        "a planned session must be recorded. Set session.folder, or give --session DIR.");
  bool has_classifier = study.first_model && !study.first_model->readouts.empty();
  for (const RunPlan& run : study.plan.runs()) {
    has_classifier = has_classifier || run.type == RunType::kTraining;
    if (run.type == RunType::kTraining && run.follows_markers && is_regression(study.settings))
      throw InputError(
          "run {} follows markers, which have no {} to train on. Give it an events file.",
          run.place, study.settings.labels.target);
    if (run.type != RunType::kTraining) check_run(study, run, has_classifier);
  }
  if (!study.first_model) check_targets(study, nullptr);
}

void check_trigger_keys(const Settings& settings) {
  // One character, or a browser's name for a key.
  const std::regex known("[!-~]|f[0-9]{1,2}|enter|space", std::regex::icase);
  for (const std::string& key : settings.screen.trigger_keys) {
    if (!std::regex_match(key, known))
      throw InputError(
          R"(screen.trigger_keys has "{}". List single characters, as ["5", "t"], or F1 to F12, enter or space.)",
          key);
  }
}

void check_atlas_names(const Settings& settings) {
  if (settings.atlas.mask.empty() && settings.atlas.regions.empty()) return;
  const Atlas atlas(settings);
  for (const auto& [names, key] : {std::pair(&settings.atlas.mask, "atlas.mask"),
                                   {&settings.atlas.regions, "atlas.regions"}}) {
    for (const std::string& name : *names) about(key, [&] { return atlas.numbers_of(name); });
  }
}

// As training will find the runs, if each is as long as planned. The TR is 0 if it is unknown.
PlannedTraining planned_training(const Study& study, double tr_s, const Model* base) {
  PlannedTraining planned{study.training, {}, true};
  if (planned.data.classes.empty() && base != nullptr) planned.data.classes = base->classes;
  for (const RunPlan& run : runs_to_train_on(study)) {
    const auto events = tr_s > 0 ? study.plan.events_for(run, tr_s, study.settings.labels.rest)
                                 : study.plan.known_events(run);
    planned.has_all_events = planned.has_all_events && study.plan.has_file(run);
    int count = run.volumes;
    for (const Event& event : events.value_or(Events{}).list) {
      if (run.volumes == 0 && tr_s > 0)
        count = std::max(count, volumes_of(event, tr_s, lag_s(study.settings)).second);
    }
    planned.data.events.push_back(events.value_or(Events{}));
    planned.runs.push_back({fmt::format("planned run {}", run.place), {}, count, tr_s});
  }
  return planned;
}

}  // namespace

std::vector<std::string> known_classes(const Study& study, const Model* model) {
  if (is_regression(study.settings)) return {};
  if (model != nullptr && !model->classes.empty()) return model->classes;
  if (!study.settings.session.classes.empty()) return study.settings.session.classes;
  std::vector<Events> events;
  for (const RunPlan& run : runs_to_train_on(study)) {
    if (!study.plan.has_file(run)) return {};
    events.push_back(study.plan.known_events(run));
  }
  return class_names(events);
}

bool wants_classifier(const Study& study) {
  return feedback_kind(study.settings).needs_training() ||
         known_classes(study, nullptr).size() != 1;
}

void preflight(const Study& study) {
  check_masks(study);
  check_feedback(study);
  check_plan(study);
  check_trigger_keys(study.settings);
  if (runs_to_train_on(study).empty() || !wants_classifier(study)) return;
  check_atlas_names(study.settings);
  const Model* base = study.first_model ? &*study.first_model : nullptr;
  check_planned_training(planned_training(study, study.plan.known_tr_s(), base), study.settings,
                         {});
}

std::string lack_of_blocks(const Study& study, int place) {
  if (study.plan.at(place).type != RunType::kTraining || !wants_classifier(study)) return "";
  const std::vector<std::string> classes = known_classes(study, nullptr);
  std::vector<int> counts(classes.size());
  for (const RunPlan& run : runs_to_train_on(study)) {
    if (!study.plan.has_file(run)) return "";
    for (const Event& event : study.plan.known_events(run).list) {
      if (const int index = find_class(classes, event.name); index != kNoClass) ++counts[index];
    }
  }
  for (std::size_t c = 0; c < classes.size(); ++c) {
    if (counts[c] == 1 && fold_case(classes[c]) != kRestName)
      return fmt::format(
          "training will fail: the class \"{}\" has one block in all the training runs, and needs "
          "two. Plan another training run, or check that name's spelling.",
          classes[c]);
  }
  return "";
}

std::string lack_of_rest(const Study& study, int place) {
  const double tr_s = study.plan.known_tr_s() > 0 ? study.plan.known_tr_s() : 1;
  Settings settings = study.settings;
  settings.run.discard_volumes = 0;  // Too many of those are a fault of their own.
  std::vector<int> places;
  for (const RunPlan& run : study.plan.runs()) {
    if (run.place >= place && study.plan.has_file(run) &&
        best_baseline(settings, tr_s, study.plan.known_events(run), false) ==
            BaselineKind::kRunning)
      places.push_back(run.place);
  }
  if (places.empty()) return "";
  return fmt::format(
      "the events of planned run {} have no rest in some three minutes, so the session will use a "
      "running baseline, which is usually less accurate. If events such as fixation are rest, list "
      "them in labels.rest.",
      fmt::join(places, ", "));
}

void preflight_training(const Study& study, const Model& base) {
  if (runs_to_train_on(study).empty() || !wants_classifier(study)) return;
  check_planned_training(planned_training(study, base.tr_s, &base), study.settings,
                         place_training_masks(study.training, base, study.settings));
}

void check_kind_fits(const Settings& settings) {
  const FeedbackKind& kind = feedback_kind(settings);
  if (kind.basis == Basis::kClassifier && is_regression(settings))
    throw InputError(
        "feedback.kind = {} needs classes, but the model estimates {} by regression. Give the kind "
        "value.",
        kind.name, settings.labels.target);
  if (kind.basis == Basis::kRegression && !is_regression(settings))
    throw InputError(
        "feedback.kind = value needs regression. Set labels.target, or give a model from train "
        "--target.");
}

void check_regions_differ(const Study& study, const Reference& reference) {
  const std::size_t count = feedback_kind(study.settings).region_count;
  for (const auto& [masks, key] : {std::pair(&reference.regions, "feedback.regions"),
                                   {&reference.control_regions, "trial.control_regions"}}) {
    if (count == 2 && masks->size() == 2 && is_same_region(masks->front(), masks->back()))
      throw InputError(
          "the two masks of {} share four fifths of their voxels or more, so they are one region. "
          "Give two regions.",
          key);
  }
  if (count > 0 && !reference.regions.empty() &&
      std::ranges::equal(reference.regions, reference.control_regions, is_same_region))
    throw InputError(
        "trial.control_regions share most voxels with feedback.regions, so the arms would not "
        "differ. Choose others.");
}

void check_targets(const Study& study, const Model* model) {
  for (const RunPlan& run : study.plan.runs()) check_target(study, run.target, model);
  check_target(study, study.settings.feedback.target, model);
  check_class(study, study.settings.trial.control_target, model);
}

void check_target(const Study& study, const std::string& name, const Model* model) {
  if (!name.empty() && feedback_kind(study.settings).basis == Basis::kRegression)
    throw InputError("a regression has no classes, so \"{}\" cannot be its target. Leave that out.",
                     name);
  if (!name.empty() && fold_case(name) == fold_case(study.settings.trial.control_target))
    throw InputError(
        "the target \"{}\" is also trial.control_target, so the arms would not differ. Choose "
        "another.",
        name);
  check_class(study, name, model);
}

}  // namespace boldloop
