#pragma once

#include <optional>

#include "decode/model.h"
#include "decode/regions.h"
#include "design/schedule.h"
#include "preprocess/measurer.h"
#include "preprocess/trials.h"

namespace boldloop {

// The baseline that a run's events allow, and the model's classifier for it, which may be null.
BaselineKind best_baseline(const Settings& settings, double tr_s,
                           const std::optional<Events>& events, bool awaits_events);
const TrainedClassifier* classifier_for(const Model& model, BaselineKind best);

// Volume in, prediction and regions out. The model must outlive it.
class Decoder {
 public:
  // Follows rest if the events allow it and the model was trained for that. With `awaits_events` it
  // trusts that they will, and takes all for rest until reschedule() says otherwise.
  Decoder(const Model& model, const Settings& settings, const std::optional<Events>& events,
          bool awaits_events = false);

  // Logs which of the model's classifiers this is, and any doubts about it.
  void introduce(const std::optional<Events>& events) const;

  // Refuses volumes that the model was not trained for.
  void check_protocol(const Grid& grid, double tr_s) const;

  void reschedule(const Events& events);

  // Allocates nothing. If the status has a prediction, classifier() and regions() hold the results.
  Status decode(const PackedVolume& volume, int volume_index, Stopwatch& stopwatch);

  // Null for a model with no classifiers.
  [[nodiscard]] const TrainedClassifier* trained() const { return trained_; }
  [[nodiscard]] const Classifier& classifier() const { return classifier_; }
  [[nodiscard]] const RegionSignals& regions() const { return regions_; }
  [[nodiscard]] const Measurement& measurement() const { return measurer_.measurement(); }
  [[nodiscard]] bool has_schedule() const { return schedule_.has_value(); }
  [[nodiscard]] Label label(int volume_index) const;
  [[nodiscard]] BaselineKind baseline() const;
  [[nodiscard]] const Model& model() const { return *model_; }

 private:
  const Model* model_;
  Settings settings_;
  std::optional<Schedule> schedule_;
  BaselineKind best_baseline_;  // That the schedule allows.
  const TrainedClassifier* trained_;
  Measurer measurer_;
  TemporalStages temporal_;
  std::optional<TrialResponses> trials_;
  RegionSignals regions_;
  Classifier classifier_;
};

}  // namespace boldloop
