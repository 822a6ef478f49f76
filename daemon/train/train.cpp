#include "train/train.h"

#include <spdlog/spdlog.h>

#include "base/error.h"
#include "decode/doubts.h"
#include "train/activations.h"
#include "train/collect.h"
#include "train/fit.h"

namespace boldloop {
namespace {

constexpr double kReadingShare = 0.4;

std::vector<BaselineKind> choose_baselines(const PreparedRuns& prepared) {
  if (prepared.can_follow_rest()) return {BaselineKind::kRest, BaselineKind::kRunning};
  spdlog::info(
      "training only for a running baseline: rest is a class, or some run lacks regular rest. If "
      "events such as fixation are rest, list them in labels.rest.");
  return {BaselineKind::kRunning};
}

Eigen::MatrixXf t_maps_of(const Samples& samples, const Settings& settings) {
  const Selection selection = samples.activations->select(samples, samples.unflagged(), settings);
  spdlog::log(selection.passed_count < std::ssize(selection.voxels) ? spdlog::level::warn
                                                                    : spdlog::level::info,
              "{} voxels pass t > {:.2f}, and {} are used", selection.passed_count,
              selection.threshold, selection.voxels.size());
  return selection.t_values.transpose();
}

// A regression's samples become two classes: those above the mean value, and the others.
Samples as_classes(Samples samples) {
  if (!samples.is_for_regression()) return samples;
  const double mean = samples.values_of(samples.all()).mean();
  samples.class_count = 2;
  for (SampleInfo& info : samples.info) info.class_index = info.value > mean ? 1 : 0;
  return samples;
}

TrainedReadout train_on(const PreparedRuns& prepared, BaselineKind baseline,
                        const std::function<void(double)>& on_progress) {
  const Model& model = prepared.model;
  const CollectedSamples set = collect_samples(prepared, causal_cleaner(prepared, baseline));
  const Samples& samples = set.samples;
  const auto estimator =
      (is_regression(model.settings) ? regression_estimator : classification_estimator)(
          samples, model.settings);
  TrainedReadout trained = about(events_sources(prepared.events),
                                 [&] { return cross_validate(samples, *estimator, on_progress); });
  if (selects_by_glm(model.settings)) trained.t_maps = t_maps_of(samples, model.settings);
  trained.baseline = baseline;
  for (int& voxel : trained.voxels) voxel = model.mask[voxel];
  if (model.settings.preprocess.motion)
    trained.training.motion_accuracy = plain_balanced_accuracy(as_classes(set.motion));
  trained.training.global_accuracy = plain_balanced_accuracy(as_classes(set.global));
  return trained;
}

}  // namespace

Model train_model(const TrainingData& data, const Settings& settings,
                  const ProgressListener& on_progress) {
  refuse_offline(settings);
  if (data.roi && !settings.select.scheme.starts_with('r'))
    spdlog::warn("{}: is not used by select.scheme = {}. --mask would keep to it.", data.roi->name,
                 settings.select.scheme);
  PreparedRuns prepared(data, settings);
  prepared.measure(data, [&](const Readers& readers) {
    double volume_count = 0;
    for (const auto& reader : readers) volume_count += reader->info.volume_count;
    return measure_runs(prepared.model, readers, [&](int, const Measurement&) {
      on_progress("preprocessing", kReadingShare / volume_count);
    });
  });
  Model model = prepared.model;
  if (is_regression(settings)) model.classes.clear();
  const std::vector<BaselineKind> baselines = choose_baselines(prepared);
  for (const BaselineKind baseline : baselines) {
    model.readouts.push_back(train_on(prepared, baseline, [&](double share) {
      on_progress("cross-validating",
                  share * (1 - kReadingShare) / static_cast<double>(baselines.size()));
    }));
  }
  for (const std::string& doubt : doubts(model.readouts.front().training)) spdlog::warn(doubt);
  return model;
}

}  // namespace boldloop
