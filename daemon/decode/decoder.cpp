#include "decode/decoder.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "base/text.h"

namespace boldloop {
namespace {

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
  return Schedule(*events, model.classes, model.tr_s, settings.labels.lag_s);
}

}  // namespace

Decoder::Decoder(const Model& model, const Settings& settings, const std::optional<Events>& events)
    : model_(&model),
      schedule_(schedule_for(model, settings, events)),
      trained_(schedule_ && schedule_->has_regular_rest(settings.run.discard_volumes)
                   ? &model.decoders.front()
                   : &model.decoders.back()),
      pipeline_(model.reference, settings, model.tr_s, trained_->voxels, {&trained_->baseline, 1}),
      classifier_(trained_->weights, static_cast<int>(model.classes.size())) {}

void Decoder::check_protocol(const Grid& grid, double tr_s) const {
  check_same_protocol(grid, tr_s, model_->reference.volume.grid, model_->tr_s, "the model");
}

Label Decoder::label(int volume_index) const {
  return schedule_ ? schedule_->at(volume_index) : Label{};
}

Status Decoder::decode(const PackedVolume& volume, int volume_index, Stopwatch& stopwatch) {
  const Status status =
      pipeline_.push(volume, volume_index, label(volume_index).is_rest, stopwatch);
  if (!has_prediction(status)) return status;
  const Eigen::ArrayXf* features = pipeline_.features(0);
  if (features == nullptr) return Status::kWarmup;
  classifier_.classify(*features);
  stopwatch.lap(Step::kClassify);
  return classifier_.decisions().allFinite() ? status : Status::kBadValues;
}

}  // namespace boldloop
