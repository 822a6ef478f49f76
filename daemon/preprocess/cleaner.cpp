#include "preprocess/cleaner.h"

namespace boldloop {

BaselineKind best_baseline(const Settings& settings, double tr_s,
                           const std::optional<Events>& events, bool awaits_events) {
  const bool has_rest = events && Schedule(*events, {}, tr_s, labelling_of(settings))
                                      .has_regular_rest(settings.run.discard_volumes);
  return awaits_events || has_rest ? BaselineKind::kRest : BaselineKind::kRunning;
}

CleaningOptions::CleaningOptions(const Settings& settings, BaselineKind baseline)
    : temporal(settings, baseline),
      trials(is_by_trial(settings) ? std::optional(settings.glm) : std::nullopt) {}

Cleaner::Cleaner(const CleaningOptions& options, const Reference& reference, double tr_s,
                 Eigen::Index value_count)
    : temporal_(options.temporal, reference, tr_s, value_count) {
  if (options.trials) trials_.emplace(*options.trials, tr_s, value_count);
}

Status Cleaner::push(const Measurement& measurement, const TemporalStages::Values& values,
                     int volume_index, const Schedule* schedule) {
  const Status status = measurement.status;
  if (!has_prediction(status)) return status;
  if (trials_ && measurement.begins_anew) trials_->forget();
  if (!temporal_.push(measurement, values,
                      schedule != nullptr && schedule->at(volume_index).is_rest))
    return Status::kWarmup;
  const bool has_features =
      !trials_ || (schedule != nullptr && trials_->push(temporal_.change(), volume_index,
                                                        status == Status::kOk, *schedule));
  return has_features ? status : Status::kPending;
}

}  // namespace boldloop
