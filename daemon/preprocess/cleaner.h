#pragma once

#include <optional>

#include "preprocess/temporal.h"
#include "preprocess/trials.h"

namespace boldloop {

// The baseline that a run's events allow. With `awaits_events` it trusts that markers will give
// rest.
BaselineKind best_baseline(const Settings& settings, double tr_s,
                           const std::optional<Events>& events, bool awaits_events);

struct CleaningOptions {
  CleaningOptions(const Settings& settings, BaselineKind baseline);
  bool operator==(const CleaningOptions&) const = default;

  TemporalOptions temporal;
  std::optional<Settings::Glm> trials;  // With this, it gives a t value for each trial.
};

// All the stages that follow a Measurer, for one set of values. Training, which keeps its
// measurements, and the Pipeline, which does not, both clean through this.
class Cleaner {
 public:
  Cleaner(const CleaningOptions& options, const Reference& reference, double tr_s,
          Eigen::Index value_count);

  // For each volume in turn. The measurement's status, unless that has a prediction and there are
  // no features yet: then kWarmup or kPending.
  Status push(const Measurement& measurement, const TemporalStages::Values& values,
              int volume_index, const Schedule* schedule);

  // Changes as fractions, or t values.
  [[nodiscard]] const Eigen::ArrayXf& features() const {
    return trials_ ? trials_->t_values() : temporal_.change();
  }
  [[nodiscard]] const Signals::Values& signal_changes() const { return temporal_.signal_changes(); }

 private:
  TemporalStages temporal_;
  std::optional<TrialResponses> trials_;
};

}  // namespace boldloop
