#include "decode/decoder.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "base/text.h"
#include "decode/doubts.h"

namespace boldloop {
namespace {

constexpr double kMaxShareOutOfView = 0.1;

void warn_of_other_names(const Model& model, const Events& events) {
  std::vector<std::string> others = class_names({&events, 1});
  for (const std::string& name : model.classes) {
    std::erase_if(others,
                  [key = fold_case(name)](const auto& other) { return fold_case(other) == key; });
  }
  if (others.empty()) return;
  others.resize(std::min<std::size_t>(others.size(), kMaxClasses));
  spdlog::warn(
      "{}: events named \"{}\" are not among the model's classes ({}), so they count as neither "
      "a class nor rest.",
      events.source, fmt::join(others, "\", \""), fmt::join(model.classes, ", "));
}

std::optional<Schedule> first_schedule(const Model& model, const Settings& settings,
                                       const std::optional<Events>& events, bool awaits_events) {
  if (events) return Schedule(*events, model.classes, model.tr_s, labelling_of(settings));
  return awaits_events ? std::optional(Schedule()) : std::nullopt;
}

const ClassifierWeights& weights_of(const TrainedClassifier* trained) {
  static const ClassifierWeights none;
  return trained != nullptr ? trained->weights : none;
}

Mask voxels_to_measure(const Reference& reference, const TrainedClassifier* trained) {
  Mask voxels = RegionSignals::voxels_of(reference);
  if (trained != nullptr)
    voxels.insert(voxels.begin(), trained->voxels.begin(), trained->voxels.end());
  if (voxels.empty()) voxels.push_back(reference.brain[reference.brain.size() / 2]);
  return voxels;
}

}  // namespace

BaselineKind best_baseline(const Settings& settings, double tr_s,
                           const std::optional<Events>& events, bool awaits_events) {
  const bool has_rest = events && Schedule(*events, {}, tr_s, labelling_of(settings))
                                      .has_regular_rest(settings.run.discard_volumes);
  return awaits_events || has_rest ? BaselineKind::kRest : BaselineKind::kRunning;
}

const TrainedClassifier* classifier_for(const Model& model, BaselineKind best) {
  if (model.classifiers.empty()) return nullptr;
  return best == BaselineKind::kRest ? &model.classifiers.front() : &model.classifiers.back();
}

Decoder::Decoder(const Model& model, const Settings& settings, const std::optional<Events>& events,
                 bool awaits_events)
    : model_(&model),
      settings_(settings),
      schedule_(first_schedule(model, settings, events, awaits_events)),
      best_baseline_(best_baseline(settings, model.tr_s, events, awaits_events)),
      trained_(classifier_for(model, best_baseline_)),
      measurer_(model.reference, settings, model.tr_s,
                voxels_to_measure(model.reference, trained_)),
      temporal_(baseline(), model.reference, settings, model.tr_s,
                weights_of(trained_).mean.size()),
      regions_(best_baseline_, model.reference, settings, model.tr_s),
      classifier_(weights_of(trained_), static_cast<int>(model.classes.size())) {
  if (trained_ != nullptr && is_by_trial(settings))
    trials_.emplace(settings, model.tr_s, temporal_.change().size());
}

void Decoder::introduce(const std::optional<Events>& events) const {
  if (trained_ == nullptr) return;
  if (events) warn_of_other_names(*model_, *events);
  if (baseline() == BaselineKind::kRest) {
    spdlog::info("decoding against the rest periods of {}",
                 events ? events->source : "the markers");
  } else {
    const std::string_view advice = events
                                        ? ", because the events lack regular rest"
                                        : "; --events with rest periods is usually more accurate";
    spdlog::info("decoding against a running baseline{}",
                 model_->classifiers.size() > 1 ? advice : "");
  }
  for (const std::string& doubt : doubts(trained_->training))
    spdlog::warn("in training, {}", doubt);
}

void Decoder::check_protocol(const Grid& grid, double tr_s) const {
  measurer_.spatial().check_protocol(grid, tr_s, "the model");
}

void Decoder::reschedule(const Events& events) {
  schedule_.emplace(events, model_->classes, model_->tr_s, labelling_of(settings_));
}

Label Decoder::label(int volume_index) const {
  return schedule_ ? schedule_->at(volume_index) : Label{};
}

BaselineKind Decoder::baseline() const {
  return trained_ != nullptr ? trained_->baseline : best_baseline_;
}

Status Decoder::decode(const PackedVolume& volume, int volume_index, Stopwatch& stopwatch) {
  const Measurement& measurement = measurer_.push(volume, volume_index, stopwatch);
  const Status status = measurement.status;
  if (!has_prediction(status)) return status;
  if (measurer_.spatial().share_out_of_view() > kMaxShareOutOfView) return Status::kOutOfView;
  const bool is_rest = label(volume_index).is_rest;
  const bool has_change =
      temporal_.push(measurement, measurement.values.head(temporal_.change().size()), is_rest);
  const bool has_regions = regions_.means().size() == 0 || regions_.push(measurement, is_rest);
  stopwatch.lap(Step::kBaseline);
  if (trials_ && measurement.begins_anew) trials_->forget();
  if (!has_change || !has_regions) return Status::kWarmup;
  if (trained_ == nullptr) return status;
  if (trials_ && !(schedule_ && trials_->push(temporal_.change(), volume_index,
                                              status == Status::kOk, *schedule_)))
    return Status::kPending;
  classifier_.classify(trials_ ? trials_->t_values() : temporal_.change());
  stopwatch.lap(Step::kClassify);
  return classifier_.decisions().allFinite() ? status : Status::kBadValues;
}

}  // namespace boldloop
