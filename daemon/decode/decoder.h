#pragma once

#include <optional>

#include "decode/model.h"
#include "design/schedule.h"
#include "preprocess/measurer.h"
#include "preprocess/temporal.h"

namespace boldloop {

// Volume in, prediction out. The model must outlive it.
class Decoder {
 public:
  // Takes the model's rest-baseline decoder if the events allow it, and the other one if not.
  Decoder(const Model& model, const Settings& settings, const std::optional<Events>& events);

  // Refuses volumes that the model was not trained for.
  void check_protocol(const Grid& grid, double tr_s) const;

  void reset() {
    measurer_.reset();
    temporal_.reset();
  }

  // Allocates nothing. If the status has a prediction, classifier() holds the result.
  Status decode(const PackedVolume& volume, int volume_index, Stopwatch& stopwatch);

  [[nodiscard]] const Classifier& classifier() const { return classifier_; }
  [[nodiscard]] const Measurement& measurement() const { return measurer_.measurement(); }
  [[nodiscard]] const TrainingRecord& training() const { return trained_->training; }
  [[nodiscard]] Label label(int volume_index) const;
  // Up to the end of the last event; 0 without a schedule.
  [[nodiscard]] int scheduled_count() const { return schedule_ ? schedule_->volume_count() : 0; }
  [[nodiscard]] BaselineKind baseline() const { return trained_->baseline; }
  [[nodiscard]] const Model& model() const { return *model_; }

 private:
  const Model* model_;
  std::optional<Schedule> schedule_;
  const TrainedDecoder* trained_;
  Measurer measurer_;
  TemporalStages temporal_;
  Classifier classifier_;
};

}  // namespace boldloop
