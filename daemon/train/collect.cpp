#include "train/collect.h"

#include <spdlog/spdlog.h>
#include <tbb/parallel_for.h>

#include <map>

#include "base/error.h"
#include "preprocess/measurer.h"
#include "preprocess/temporal.h"

namespace boldloop {
namespace {

MeasuredRun measure_run(const Model& model, RunReader& run, std::size_t& fingerprint,
                        const std::function<void()>& on_volume) {
  const RunInfo& info = run.info;
  Measurer measurer(model.reference, with_slice_times(model.settings, info), model.tr_s,
                    model.mask);
  about(info.name,
        [&] { measurer.spatial().check_protocol(info.grid, info.tr_s, "the first run"); });
  MeasuredRun measured;
  int failed_count = 0;
  for (int index = 0; index < info.volume_count; ++index) {
    const PackedVolume& volume = run.next();
    Stopwatch stopwatch;
    const Status status = measured.emplace_back(measurer.push(volume, index, stopwatch)).status;
    on_volume();
    if (status == Status::kDiscarded || status == Status::kMissing) continue;
    if (!has_prediction(status)) ++failed_count;
    if (index == info.volume_count / 2 || index + 1 == info.volume_count) {
      fingerprint += std::hash<std::string>()(volume.bytes);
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
  return measured;
}

struct Cleaned {
  Eigen::ArrayXf change;  // Empty if the volume gave none.
  Eigen::ArrayXf signal_changes;
};

std::vector<Cleaned> clean_run(const Model& model, const MeasuredRun& run, const Schedule& schedule,
                               BaselineKind baseline) {
  TemporalStages stages(baseline, model.reference, model.settings, model.tr_s,
                        std::ssize(model.mask));
  std::vector<Cleaned> cleaned(run.size());
  for (int i = 0; i < std::ssize(run); ++i) {
    if (stages.push(run[i], schedule.at(i).is_rest))
      cleaned[i] = {stages.change(), stages.signal_changes().cast<float>()};
  }
  return cleaned;
}

void add_sample(CollectedSamples& set, const SampleInfo& info, Cleaned volume,
                double displacement_mm) {
  for (Samples* samples : {&set.samples, &set.motion, &set.global}) samples->info.push_back(info);
  set.samples.features.push_back(std::move(volume.change));
  set.motion.features.emplace_back(7) << volume.signal_changes.segment<6>(Signals::kMotion),
      static_cast<float>(displacement_mm);
  set.global.features.emplace_back(volume.signal_changes.segment<1>(Signals::kGlobal));
}

}  // namespace

std::vector<MeasuredRun> measure_runs(const Model& model,
                                      std::span<const std::unique_ptr<RunReader>> runs,
                                      const std::function<void()>& on_volume) {
  std::vector<MeasuredRun> measured(runs.size());
  std::vector<std::size_t> fingerprints(runs.size());
  tbb::parallel_for(std::size_t{0}, runs.size(), [&](std::size_t r) {
    measured[r] = measure_run(model, *runs[r], fingerprints[r], on_volume);
  });
  std::map<std::size_t, std::string> names;
  for (std::size_t r = 0; r < runs.size(); ++r) {
    const std::string& name = runs[r]->info.name;
    if (const auto [twin, is_new] = names.emplace(fingerprints[r], name); !is_new) {
      throw InputError(
          "{}: holds the same volumes as {}, which would inflate the accuracy. Give each run once.",
          name, twin->second);
    }
  }
  return measured;
}

CollectedSamples collect_samples(const Model& model, std::span<const MeasuredRun> runs,
                                 std::span<const Schedule> schedules, BaselineKind baseline) {
  std::vector<std::vector<Cleaned>> cleaned(runs.size());
  tbb::parallel_for(std::size_t{0}, runs.size(), [&](std::size_t r) {
    cleaned[r] = clean_run(model, runs[r], schedules[r], baseline);
  });

  const Samples none{.class_count = static_cast<int>(model.classes.size())};
  CollectedSamples set{none, none, none, Eigen::VectorXi::Zero(none.class_count)};
  for (int r = 0; r < std::ssize(runs); ++r) {
    std::optional<int> owner;
    for (int i = model.settings.run.discard_volumes; i < std::ssize(runs[r]); ++i) {
      Cleaned& volume = cleaned[r][i];
      const Label label = schedules[r].at(i);
      const bool is_flagged = runs[r][i].status != Status::kOk;
      if (label.class_index == kNoClass) {
        if (volume.change.size() > 0 && !is_flagged && owner)
          set.samples.background.push_back({*owner, label.condition, std::move(volume.change)});
      } else if (volume.change.size() == 0) {
        ++set.unanswered[label.class_index];
      } else {
        if (!is_flagged) owner = static_cast<int>(set.samples.info.size());
        add_sample(set, {label.class_index, r, i * model.tr_s, is_flagged}, std::move(volume),
                   runs[r][i].displacement_mm);
      }
    }
  }
  return set;
}

}  // namespace boldloop
