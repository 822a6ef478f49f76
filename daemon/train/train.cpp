#include "train/train.h"

#include <spdlog/spdlog.h>

#include "base/error.h"
#include "decode/doubts.h"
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

TrainedClassifier train_on(const PreparedRuns& prepared, BaselineKind baseline,
                           const std::function<void(double)>& on_progress) {
  const Model& model = prepared.model;
  const CollectedSamples set = collect_samples(prepared, causal_cleaner(prepared, baseline));
  TrainedClassifier trained = about(events_sources(prepared.events), [&] {
    return train_classifier(set.samples, model.settings, on_progress);
  });
  trained.baseline = baseline;
  for (int& voxel : trained.voxels) voxel = model.mask[voxel];
  if (model.settings.preprocess.motion)
    trained.training.motion_accuracy = plain_balanced_accuracy(set.motion);
  trained.training.global_accuracy = plain_balanced_accuracy(set.global);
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
  const std::vector<BaselineKind> baselines = choose_baselines(prepared);
  for (const BaselineKind baseline : baselines) {
    model.classifiers.push_back(train_on(prepared, baseline, [&](double share) {
      on_progress("cross-validating",
                  share * (1 - kReadingShare) / static_cast<double>(baselines.size()));
    }));
  }
  for (const std::string& doubt : doubts(model.classifiers.front().training)) spdlog::warn(doubt);
  return model;
}

}  // namespace boldloop
