#include "decode/decoder.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "base/text.h"

namespace boldloop {
namespace {

constexpr double kMaxShareOutOfView = 0.1;

std::optional<Schedule> schedule_for(const Model& model, const Settings& settings,
                                     const std::optional<Events>& events) {
  if (!events) return std::nullopt;
  std::vector<std::string> others = class_names({&*events, 1});
  for (const std::string& name : model.classes) {
    std::erase_if(others,
                  [key = fold_case(name)](const auto& other) { return fold_case(other) == key; });
  }
  if (!others.empty()) {
    others.resize(std::min<std::size_t>(others.size(), kMaxClasses));
    spdlog::warn(
        "{}: events named \"{}\" are not among the model's classes ({}), so they count as neither "
        "a class nor rest.",
        events->source, fmt::join(others, "\", \""), fmt::join(model.classes, ", "));
  }
  return Schedule(*events, model.classes, model.tr_s, lag_s(settings));
}

}  // namespace

Decoder::Decoder(const Model& model, const Settings& settings, const std::optional<Events>& events)
    : model_(&model),
      schedule_(schedule_for(model, settings, events)),
      trained_(schedule_ && schedule_->has_regular_rest(settings.run.discard_volumes)
                   ? &model.decoders.front()
                   : &model.decoders.back()),
      measurer_(model.reference, settings, model.tr_s, trained_->voxels),
      temporal_(trained_->baseline, model.reference, settings, model.tr_s,
                std::ssize(trained_->voxels)),
      classifier_(trained_->weights, static_cast<int>(model.classes.size())) {}

void Decoder::check_protocol(const Grid& grid, double tr_s) const {
  measurer_.spatial().check_protocol(grid, tr_s, "the model");
}

Label Decoder::label(int volume_index) const {
  return schedule_ ? schedule_->at(volume_index) : Label{};
}

Status Decoder::decode(const PackedVolume& volume, int volume_index, Stopwatch& stopwatch) {
  const Measurement& measurement = measurer_.push(volume, volume_index, stopwatch);
  const Status status = measurement.status;
  if (!has_prediction(status)) return status;
  if (measurer_.spatial().share_out_of_view() > kMaxShareOutOfView) return Status::kOutOfView;
  const bool has_change = temporal_.push(measurement, label(volume_index).is_rest);
  stopwatch.lap(Step::kBaseline);
  if (!has_change) return Status::kWarmup;
  classifier_.classify(temporal_.change());
  stopwatch.lap(Step::kClassify);
  return classifier_.decisions().allFinite() ? status : Status::kBadValues;
}

}  // namespace boldloop
