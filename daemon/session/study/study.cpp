#include "session/study/study.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "base/error.h"
#include "base/text.h"
#include "decode/model_file.h"
#include "session/feedback/kind.h"
#include "session/study/allocation.h"

namespace boldloop {
namespace {

std::vector<std::string> sources_of(const Path& own, const Settings& settings) {
  if (!own.empty()) return {own};
  return {settings.session.events.begin(), settings.session.events.end()};
}

// By volume. Gaps are bridged by a line, since a value that came twice would show the sham.
std::vector<double> signal_of(const RunHistory& run) {
  std::vector<double> signal;
  for (const Entry* volume : run.volumes()) {
    const pb::Prediction& prediction = volume->record.volume().prediction();
    if (!prediction.has_signal()) continue;
    if (signal.empty()) signal.resize(prediction.volume(), prediction.signal());
    while (signal.size() < prediction.volume())
      signal.push_back(
          std::lerp(signal.back(), prediction.signal(),
                    1.0 / static_cast<double>(1 + prediction.volume() - signal.size())));
    signal.push_back(prediction.signal());
  }
  if (!signal.empty()) signal.resize(run.volume_count, signal.back());
  return signal;
}

}  // namespace

Study::Study(Assignments user_settings, const ImageReader& read_image)
    : user(std::move(user_settings)), settings(with({}, user)) {
  const auto& session = settings.session;
  opening.set_participant(session.participant);
  opening.set_day(1);
  opening.set_threshold(settings.feedback.threshold);
  if (!session.previous.empty())
    about("session.previous", [&] { carry_over(History::read(session.previous)); });
  if (!session.model.empty()) first_model = read_model(session.model);
  if (!session.mask.empty()) training.mask = read_image(session.mask);
  if (!session.roi.empty()) training.roi = read_image(session.roi);
  if (!session.anat.empty()) training.anat = read_image(session.anat);
  std::ranges::transform(session.tissues, std::back_inserter(training.tissues), read_image);
  std::ranges::transform(settings.feedback.regions, std::back_inserter(regions_), read_image);
  std::ranges::transform(settings.trial.control_regions, std::back_inserter(control_regions_),
                         read_image);
  training.classes = session.classes;
  // Bad settings are refused now, and not after the training runs.
  configured_grid({}, settings);
  refuse_offline(settings);
  if (std::ranges::count(session.runs, kTrainingRun, &PlannedRun::type) > 0)
    check_training(training, settings);
  if (first_model) {
    const Path name = session.model.empty() ? session.previous : session.model;
    settings = about(name.string(), [&] { return over_model(first_model->settings, user); });
  }
  read_schedules();
  if (first_model) adapt(*first_model);
  check_masks();
  const std::vector<pb::Arm> possible_arms = choose_arm();
  read_donor(std::ranges::count(possible_arms, pb::YOKED) > 0);
  check_feedback(possible_arms);
  check_plan();
}

Study::Study(Assignments user_settings, Model model, std::optional<Events> events)
    : user(std::move(user_settings)),
      settings(over_model(model.settings, user)),
      events_tr_s_(model.tr_s) {
  first_model = std::move(model);
  settings.session = {};
  opening.set_day(1);
  opening.set_threshold(settings.feedback.threshold);
  if (events) events_[""] = std::move(*events);
}

void Study::carry_over(const History& previous) {
  if (opening.participant().empty()) opening.set_participant(previous.opening.participant());
  if (fold_case(previous.opening.participant()) != fold_case(opening.participant())) {
    throw InputError(R"(it is a session of "{}", not of "{}". Give this participant's own.)",
                     previous.opening.participant(), opening.participant());
  }
  if (std::error_code ignored;
      equivalent(settings.session.previous, settings.session.folder, ignored))
    throw InputError("it is this session's own folder. Give the new day a new session.folder.");
  opening.set_day(previous.opening.day() + 1);
  if (settings.feedback.reward_share > 0) opening.set_threshold(previous.next_threshold());
  opening.set_arm(previous.opening.arm());
  opening.set_is_blind(previous.is_blind());
  *opening.mutable_donors() = previous.opening.donors();
  if (const auto model = previous.model(previous.next_model())) first_model = *model;
}

// Returns every arm that the operator must reckon with.
std::vector<pb::Arm> Study::choose_arm() {
  const auto& trial = settings.trial;
  if (!trial.arm.empty() && (!trial.allocation.empty() || opening.is_blind()))
    throw InputError("trial.arm cannot choose the arm of a blinded participant. Leave it out.");
  if (!trial.arm.empty()) opening.set_arm(arm_named(trial.arm));
  if (trial.allocation.empty()) {
    if (opening.is_blind())
      throw InputError("the previous session was blinded. Give its trial.allocation again.");
    return {opening.arm()};
  }
  const pb::Allocation allocation = read_allocation(trial.allocation);
  const auto entry = std::ranges::find(allocation.participants(), fold_case(opening.participant()),
                                       [](const auto& each) { return fold_case(each.name()); });
  if (entry == allocation.participants().end())
    throw InputError("{}: does not list \"{}\". Correct session.participant.",
                     trial.allocation.string(), opening.participant());
  if (!opening.is_blind()) opening.set_arm(unseal(*entry));
  opening.set_is_blind(true);
  std::vector<pb::Arm> arms;
  for (const int arm : allocation.arms()) arms.push_back(static_cast<pb::Arm>(arm));
  return arms;
}

void Study::read_donor(bool is_needed) {
  if (!settings.trial.donor.empty()) opening.clear_donors();
  for (const Path& folder : settings.trial.donor) opening.add_donors(absolute(folder));
  if (!is_needed && !settings.trial.donor.empty())
    spdlog::warn("trial.donor is not used, since the arm is not yoked.");
  if (opening.donors().empty() || !is_needed) return;
  const Path folder =
      opening.donors(std::min<int>(static_cast<int>(opening.day()), opening.donors_size()) - 1);
  const History donor = about("trial.donor", [&] { return History::read(folder); });
  const std::string kind = with({}, donor.user_settings()).feedback.kind;
  if (fold_case(kind) != fold_case(settings.feedback.kind)) {
    throw InputError("{}: its feedback.kind was {}, not {}. Give a donor from the same study.",
                     folder.string(), kind, settings.feedback.kind);
  }
  for (const RunHistory& run : donor.runs) {
    if (run.is_kept() && run.begin.type() == kFeedbackRun && !signal_of(run).empty())
      donor_signals_.push_back(signal_of(run));
  }
  if (donor_signals_.empty())
    throw InputError("{}: has no complete feedback run. Give another trial.donor.",
                     folder.string());
}

void Study::read_schedules() {
  events_tr_s_ = first_model ? first_model->tr_s : settings.run.tr_s;
  for (int number = 1; number <= std::max(1L, std::ssize(settings.session.runs)); ++number) {
    const Path path = planned(number).events;
    const auto sources = sources_of(path, settings);
    if (path == PlannedRun::kMarkers || sources.empty() || events_.contains(path)) continue;
    // Only formats that count in volumes need the TR, and they are read again once it is known.
    const double tr_s = events_tr_s_ > 0 ? events_tr_s_ : 1;
    events_[path] = read_events(sources, tr_s, settings, {planned(number).volumes});
    follow_own_starts(events_[path], settings);
    static_cast<void>(Schedule(events_[path], {}, tr_s, labelling_of(settings)));
  }
}

// Now, and not when the participant's first volume has come, or training begins.
void Study::check_masks() const {
  for (const auto* image : {&training.mask, &training.roi}) {
    if (*image && first_model) place_mask(**image, first_model->reference, MaskUse::kSearch);
    if (*image && !first_model) check_mask_for_scanner(**image, MaskUse::kSearch);
  }
  if (first_model) return;
  for (const auto* images : {&regions_, &control_regions_, &training.tissues}) {
    for (const NamedImage& image : *images) check_mask_for_scanner(image, MaskUse::kRegion);
  }
}

void Study::check_feedback(const std::vector<pb::Arm>& possible_arms) const {
  const auto& feedback = settings.feedback;
  const FeedbackKind& kind = feedback_kind(feedback.kind);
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
  for (const auto& [images, key] :
       {std::pair(&regions_, "feedback.regions"), {&control_regions_, "trial.control_regions"}}) {
    if (kind.region_count == 2 && images->size() == 2 &&
        images->front().name == images->back().name)
      throw InputError("{} names one mask twice, so its signal is constant. Give two.", key);
    // Beside a classifier, regions are only watched.
    if (kind.region_count > 0 && images->size() > kind.region_count)
      throw InputError(
          "feedback.kind = {} uses {} of the {} masks in {}, and the rest would not count. Join "
          "them into one mask, leave them out, or choose another kind.",
          kind.name, kind.region_count, images->size(), key);
  }
  require_regions(first_model ? first_model->reference.regions.size() : regions_.size(),
                  "feedback.regions");
  if (std::ranges::count(possible_arms, pb::YOKED) > 0 && donor_signals_.empty())
    throw InputError(
        "the yoked arm needs a donor. Set trial.donor, for every participant of a blinded trial.");
  if (std::ranges::count(possible_arms, pb::CONTROL) == 0) return;
  require_regions(
      first_model ? first_model->reference.control_regions.size() : control_regions_.size(),
      "trial.control_regions");
  if (kind.region_count == 0 && settings.trial.control_target.empty())
    throw InputError(
        "the control arm needs a class. Set trial.control_target, for every participant of a "
        "blinded trial.");
}

void Study::check_plan() const {
  const auto& runs = settings.session.runs;
  if (!runs.empty() && settings.session.folder.empty())
    throw InputError(
        "a planned session must be recorded. Set session.folder, or give --session DIR.");
  const bool needs_classifier = feedback_kind(settings.feedback.kind).region_count == 0;
  bool has_classifier = first_model && !first_model->classifiers.empty();
  for (int number = 1; number <= std::max(1L, std::ssize(runs)); ++number) {
    const PlannedRun run = planned(number);
    has_classifier = has_classifier || run.type == kTrainingRun;
    if (run.type == kTrainingRun) continue;
    if (needs_classifier && !has_classifier)
      throw InputError(
          "there is no model to decode with. Give --model, or begin session.runs with training "
          "runs.");
    const bool has_schedule = run.events == PlannedRun::kMarkers || events_.contains(run.events);
    if (!has_schedule && needs_classifier && is_by_trial(settings))
      throw InputError("run {} has no trials for a model of trials. Give it events or markers.",
                       number);
    if (run.type != kFeedbackRun || has_schedule) continue;
    if (settings.feedback.timing == "intermittent")
      throw InputError("run {} has no blocks for intermittent feedback. Give it events or markers.",
                       number);
    if (needs_classifier && run.target.empty() && !runs.empty())
      throw InputError("run {} has no class to feed back. Give it a target, events or markers.",
                       number);
  }
  if (!first_model) check_targets(nullptr);
}

void Study::check_targets(const Model* model) const {
  check_target(settings.feedback.target, model);
  for (const PlannedRun& run : settings.session.runs) check_target(run.target, model);
  check_class(settings.trial.control_target, model);
}

void Study::check_target(const std::string& name, const Model* model) const {
  if (!name.empty() && fold_case(name) == fold_case(settings.trial.control_target))
    throw InputError(
        "the target \"{}\" is also trial.control_target, so the arms would not differ. Choose "
        "another.",
        name);
  check_class(name, model);
}

void Study::check_class(const std::string& name, const Model* model) const {
  std::vector<std::string> classes = model != nullptr ? model->classes : std::vector<std::string>();
  if (classes.empty()) classes = settings.session.classes;
  if (classes.empty()) {
    std::vector<Events> events;
    for (int number = 1; number <= std::ssize(settings.session.runs); ++number) {
      const PlannedRun run = planned(number);
      if (run.type != kTrainingRun) continue;
      if (!events_.contains(run.events)) return;  // The markers will tell.
      events.push_back(events_.at(run.events));
    }
    classes = class_names(events);
  }
  if (!name.empty() && !classes.empty() && find_class(classes, name) == kNoClass)
    throw InputError("the target \"{}\" is not a class. Give one of {}.", name,
                     fmt::join(classes, ", "));
}

void Study::adapt(Model& model) const {
  const auto place = [&](const std::vector<NamedImage>& images, std::vector<Mask>& regions) {
    if (!images.empty()) regions.clear();
    for (const NamedImage& image : images)
      regions.push_back(place_mask(image, model.reference, MaskUse::kRegion));
  };
  place(regions_, model.reference.regions);
  place(control_regions_, model.reference.control_regions);
  static_cast<void>(Decoder(model, over_model(model.settings, user), std::nullopt));
  check_targets(&model);
}

PlannedRun Study::planned(int number) const {
  const auto& session = settings.session;
  if (number > std::ssize(session.runs) && !session.runs.empty())
    return {std::string(kUnplannedRun), {}, 0, ""};
  PlannedRun run = session.runs.empty() ? PlannedRun{std::string(kFeedbackRun), {}, 0, ""}
                                        : session.runs[number - 1];
  const bool has_only_markers =
      session.events.empty()
          ? run.type == kTrainingRun
          : fold_case(session.events.front().filename().string()) == PlannedRun::kMarkers;
  if (run.events.empty() && has_only_markers) run.events = PlannedRun::kMarkers;
  if (run.target.empty()) run.target = settings.feedback.target;
  return run;
}

std::optional<Events> Study::events_for(const PlannedRun& run, double tr_s) const {
  if (run.type == kUnplannedRun || !events_.contains(run.events)) return std::nullopt;
  if (events_tr_s_ > 0) return events_.at(run.events);
  Events events = read_events(sources_of(run.events, settings), tr_s, settings, {run.volumes});
  static_cast<void>(Schedule(events, {}, tr_s, labelling_of(settings)));
  return events;
}

Events Study::known_events(const PlannedRun& run) const {
  return run.type != kUnplannedRun && events_.contains(run.events) ? events_.at(run.events)
                                                                   : Events{};
}

std::vector<double> Study::donor_signal(int feedback_run_index) const {
  if (donor_signals_.empty()) return {};
  return donor_signals_[feedback_run_index % donor_signals_.size()];
}

}  // namespace boldloop
