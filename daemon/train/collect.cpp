#include "train/collect.h"

#include <spdlog/spdlog.h>
#include <tbb/parallel_for.h>

#include <map>

#include "base/error.h"
#include "preprocess/pipeline.h"

namespace boldloop {
namespace {

struct RunFeatures {
  std::vector<SampleInfo> info;
  std::vector<std::vector<Eigen::ArrayXf>> by_baseline;  // Empty where a volume gave none.
  std::size_t fingerprint = 0;
};

RunFeatures read_features(const Model& model, ScheduledRun& run, int run_index,
                          std::span<const BaselineKind> baselines,
                          const std::function<void()>& on_volume) {
  const RunInfo& info = run.reader->info;
  Pipeline pipeline(model.reference, model.settings, model.tr_s, model.mask, baselines);
  RunFeatures result{{}, std::vector<std::vector<Eigen::ArrayXf>>(baselines.size())};
  int failed_count = 0;
  for (int index = 0; index < info.volume_count; ++index) {
    const PackedVolume& volume = run.reader->next();
    const Label label = run.schedule.at(index);
    Stopwatch stopwatch;
    const Status status = pipeline.push(volume, index, label.is_rest, stopwatch);
    on_volume();
    if (index < model.settings.run.discard_volumes) continue;
    if (!has_prediction(status) && status != Status::kMissing) ++failed_count;
    if (index == info.volume_count / 2 || index + 1 == info.volume_count) {
      result.fingerprint += std::hash<std::string>()(volume.bytes);
    }
    if (label.class_index == kNoClass) continue;
    result.info.push_back(
        {label.class_index, run_index, index * model.tr_s, status != Status::kOk});
    for (std::size_t i = 0; i < baselines.size(); ++i) {
      const Eigen::ArrayXf* features = pipeline.features(i);
      result.by_baseline[i].push_back(features != nullptr ? *features : Eigen::ArrayXf());
    }
  }
  if (2 * failed_count > info.volume_count - model.settings.run.discard_volumes) {
    throw InputError(
        "{}: {} of its {} volumes do not match the reference, which is the first run's first kept "
        "volume. Check that all runs show the same head, and that run.discard_volumes is enough.",
        info.name, failed_count, info.volume_count);
  }
  if (failed_count > 0) {
    spdlog::warn("{}: {} volumes are damaged or do not match the reference, and were left out.",
                 info.name, failed_count);
  }
  return result;
}

}  // namespace

std::vector<CollectedSamples> collect_samples(const Model& model, std::span<ScheduledRun> runs,
                                              std::span<const BaselineKind> baselines,
                                              const std::function<void()>& on_volume) {
  std::vector<RunFeatures> features(runs.size());
  tbb::parallel_for(0, static_cast<int>(runs.size()), [&](int i) {
    features[i] = read_features(model, runs[i], i, baselines, on_volume);
  });

  const int class_count = static_cast<int>(model.classes.size());
  std::vector<CollectedSamples> sets(baselines.size(),
                                     {{class_count, {}, {}}, Eigen::VectorXi::Zero(class_count)});
  std::map<std::size_t, std::string> names;
  for (std::size_t r = 0; r < runs.size(); ++r) {
    RunFeatures& run = features[r];
    const std::string& name = runs[r].reader->info.name;
    if (const auto [twin, is_new] = names.emplace(run.fingerprint, name); !is_new) {
      throw InputError(
          "{}: holds the same volumes as {}, which would inflate the accuracy. Give each run once.",
          name, twin->second);
    }
    for (std::size_t b = 0; b < baselines.size(); ++b) {
      for (std::size_t i = 0; i < run.info.size(); ++i) {
        if (run.by_baseline[b][i].size() == 0) {
          ++sets[b].unanswered[run.info[i].class_index];
        } else {
          sets[b].samples.info.push_back(run.info[i]);
          sets[b].samples.features.push_back(std::move(run.by_baseline[b][i]));
        }
      }
    }
  }
  return sets;
}

}  // namespace boldloop
