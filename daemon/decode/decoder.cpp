#include "decode/decoder.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "base/text.h"
#include "decode/doubts.h"
#include "decode/readouts/classes.h"
#include "decode/readouts/regions.h"
#include "decode/readouts/regression.h"
#include "decode/readouts/voxels.h"

namespace boldloop {
namespace {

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

template <typename... Types>
std::vector<std::unique_ptr<Readout>> those_that_apply(const ReadoutContext& context) {
  std::vector<std::unique_ptr<Readout>> readouts;
  ((Types::applies(context) ? readouts.push_back(std::make_unique<Types>(context)) : void()), ...);
  return readouts;
}

}  // namespace

const TrainedReadout* trained_for(const Model& model, BaselineKind best) {
  if (model.readouts.empty()) return nullptr;
  return best == BaselineKind::kRest ? &model.readouts.front() : &model.readouts.back();
}

Decoder::Decoder(const Model& model, const Settings& settings, const std::optional<Events>& events,
                 DecoderOptions options)
    : model_(&model),
      labelling_(labelling_of(settings)),
      schedule_(first_schedule(model, settings, events, options.awaits_events)),
      best_baseline_(best_baseline(settings, model.tr_s, events, options.awaits_events)),
      trained_(trained_for(model, best_baseline_)),
      pipeline_(model.reference, settings, model.tr_s,
                make_readouts(settings, options.wants_voxels)) {}

ChannelPlans Decoder::make_readouts(const Settings& settings, bool wants_voxels) {
  ChannelPlans channels;
  readouts_ = those_that_apply<ClassReadout, RegressionReadout, RegionReadout, VoxelReadout>(
      {*model_, settings, best_baseline_, trained_, wants_voxels, channels});
  return channels;
}

void Decoder::introduce(const std::optional<Events>& events) const {
  if (trained_ == nullptr) return;
  if (events && !model_->classes.empty()) warn_of_other_names(*model_, *events);
  if (baseline() == BaselineKind::kRest) {
    spdlog::info("decoding against the rest periods of {}",
                 events ? events->source : "the markers");
  } else {
    const std::string_view advice = events
                                        ? ", because the events lack regular rest"
                                        : "; --events with rest periods is usually more accurate";
    spdlog::info("decoding against a running baseline{}",
                 model_->readouts.size() > 1 ? advice : "");
  }
  for (const std::string& doubt : doubts(trained_->training))
    spdlog::warn("in training, {}", doubt);
}

void Decoder::reschedule(const Events& events) {
  schedule_.emplace(events, model_->classes, model_->tr_s, labelling_);
}

Label Decoder::label(int volume_index) const {
  return schedule_ ? schedule_->at(volume_index) : Label{};
}

BaselineKind Decoder::baseline() const {
  return trained_ != nullptr ? trained_->baseline : best_baseline_;
}

std::string Decoder::event_at(int volume_index) const {
  const Label at = label(volume_index);
  if (at.is_rest) return std::string(kRestName);
  return schedule_ && at.event != kNoTrial ? schedule_->trials()[at.event].spelling : "";
}

Status Decoder::decode(const VolumeView& volume, int volume_index, Stopwatch& stopwatch) {
  const Frame& frame = pipeline_.push(volume, volume_index, schedule(), stopwatch);
  bool are_finite = true;
  for (const auto& readout : readouts_) {
    readout->take(frame);
    are_finite = are_finite && (!readout->has_values() || readout->values().allFinite());
  }
  if (has_prediction(frame.status)) stopwatch.lap(Step::kClassify);
  return are_finite ? frame.status : Status::kBadValues;
}

}  // namespace boldloop
