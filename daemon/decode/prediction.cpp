#include "decode/prediction.h"

#include <ranges>

#include "decode/readouts/classes.h"
#include "decode/readouts/regions.h"
#include "decode/readouts/regression.h"

namespace boldloop {
namespace {

void add_readouts(const Decoder& decoder, Status status, pb::Prediction& prediction) {
  for (const auto& readout : decoder.readouts()) {
    for (const auto [i, name] : std::views::enumerate(readout->names())) {
      if (readout->has_values() && !name.empty())
        (*prediction.mutable_readouts())[name] = readout->values()[i];
    }
  }
  if (!has_prediction(status)) return;
  if (const auto* regression = decoder.find<RegressionReadout>();
      regression != nullptr && regression->has_values())
    prediction.set_value(regression->values()[0]);
  const auto* classes = decoder.find<ClassReadout>();
  if (classes == nullptr || !classes->has_values()) return;
  prediction.set_predicted(decoder.model().classes[classes->classifier().predicted()]);
  for (const auto [c, name] : std::views::enumerate(decoder.model().classes))
    (*prediction.mutable_probabilities())[name] = classes->values()[c];
}

}  // namespace

void describe_volume(const Decoder& decoder, Status status, pb::Prediction& prediction) {
  const Model& model = decoder.model();
  prediction.set_baseline(std::string(name_of(decoder.baseline())));
  const Label label = decoder.label(static_cast<int>(prediction.volume()));
  if (label.class_index != kNoClass) prediction.set_label(model.classes[label.class_index]);
  if (label.value) prediction.set_label_value(*label.value);
  const bool is_aligned = has_prediction(status) || is_waiting(status);
  const auto* regions = decoder.find<RegionReadout>();
  for (int i = 0; i < std::ssize(model.reference.regions); ++i)
    prediction.add_regions(is_aligned ? decoder.frame().channels[regions->channel()].intensities[i]
                                      : 0);
  if (!is_aligned) return;
  const Measurement& measurement = *decoder.frame().measurement;
  for (int i = 0; i < 6; ++i)
    prediction.add_motion(measurement.signals[Signals::kMotion + i] / (i < 3 ? 1 : kHeadRadiusMm));
  prediction.set_framewise_displacement_mm(measurement.displacement_mm);
  prediction.set_dvars(measurement.dvars);
  add_readouts(decoder, status, prediction);
}

}  // namespace boldloop
