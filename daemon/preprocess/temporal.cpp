#include "preprocess/temporal.h"

#include "preprocess/tissues.h"

namespace boldloop {
namespace {

// A fit that sees the task takes some of it for nuisance, so without a schedule it is held back.
double prior_volumes(BaselineKind kind) { return kind == BaselineKind::kRest ? 40 : 300; }

}  // namespace

TemporalOptions::TemporalOptions(const Settings& settings, BaselineKind kind)
    : baseline(kind),
      time_constant_s(kind == BaselineKind::kRest ? settings.baseline.rest_s
                                                  : settings.baseline.running_s),
      nuisance(settings.nuisance),
      despikes(settings.preprocess.despike) {
  nuisance.motion = nuisance.motion && settings.preprocess.motion;
}

TemporalStages::TemporalStages(const TemporalOptions& options, const Reference& reference,
                               double tr_s, Eigen::Index voxel_count)
    : kind_(options.baseline),
      despikes_(options.despikes),
      voxels_(options.time_constant_s, tr_s, voxel_count),
      signals_(options.time_constant_s, tr_s, signal_count(reference)),
      regression_(options.nuisance, voxel_count, signal_count(reference), prior_volumes(kind_)),
      despiker_(voxel_count),
      change_(voxel_count) {}

bool TemporalStages::push(const Measurement& measurement, const Values& values, bool is_rest) {
  if (!has_prediction(measurement.status)) return false;
  if (measurement.begins_anew) {
    voxels_.forget();
    signals_.forget();
    regression_.forget();
    despiker_.forget();
  }
  const bool teaches_baseline =
      measurement.status == Status::kOk && (is_rest || kind_ == BaselineKind::kRunning);
  const bool has_change = voxels_.is_known();
  if (has_change) compare(measurement, values, teaches_baseline);
  if (teaches_baseline) {
    voxels_.learn(values - (despiker_.removed() * voxels_.mean().abs().max(floor())));
    signals_.learn(measurement.signals);
  }
  return has_change;
}

void TemporalStages::compare(const Measurement& measurement, const Values& values,
                             bool teaches_baseline) {
  change_ = (values - voxels_.mean()) / voxels_.mean().abs().max(floor());
  // The signals pass through the same baseline as the voxels, so their relation is kept.
  signal_changes_ = measurement.signals - signals_.mean();
  const Eigen::Index mean_count = signal_changes_.size() - Signals::kGlobal;
  signal_changes_.tail(mean_count) /= signals_.mean().tail(mean_count).abs().max(floor());
  regression_.clean(change_, signal_changes_, teaches_baseline);
  if (despikes_) despiker_.clean(change_, measurement.status == Status::kOk);
}

}  // namespace boldloop
