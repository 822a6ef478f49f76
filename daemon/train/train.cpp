#include "train/train.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "decode/doubts.h"
#include "train/collect.h"
#include "train/fit.h"
#include "train/lag.h"

namespace boldloop {
namespace {

// The kernel grows with the square of the first, and the features with the second.
constexpr int kMaxSamples = 10'000;
constexpr double kMaxFeatureValues = 1e9;
constexpr double kReadingShare = 0.4;

std::string events_sources(const TrainingData& data) {
  std::set<std::string> sources;
  for (const Events& events : data.events) sources.insert(events.source);
  return fmt::to_string(fmt::join(sources, ", "));
}

std::vector<std::string> choose_classes(const TrainingData& data) {
  std::vector<std::string> classes = data.classes.empty() ? class_names(data.events) : data.classes;
  std::set<std::string> seen;
  for (const std::string& name : classes) {
    if (name.empty() || !is_plain_text(name) || !seen.insert(fold_case(name)).second) {
      throw InputError("the class \"{}\" is empty, not text or listed twice. Correct --classes.",
                       name);
    }
  }
  if (classes.size() < 2 || classes.size() > kMaxClasses) {
    throw InputError(
        "{}: training needs 2 to {} classes, not {}. Choose them with --classes; \"rest\" can be "
        "one.",
        events_sources(data), kMaxClasses, classes.size());
  }
  return classes;
}

void require_every_class(const Eigen::ArrayXi& sizes, const Model& model,
                         const TrainingData& data) {
  Eigen::Index smallest = 0;
  if (sizes.minCoeff(&smallest) > 0) return;
  throw InputError(
      "{}: the class \"{}\" has no volumes to train on. The events name {}. Check its spelling, "
      "and that its events cover kept volumes after some rest, or leave it out with --classes.",
      events_sources(data), model.classes[smallest], fmt::join(class_names(data.events), ", "));
}

std::vector<Schedule> schedules_for(const Model& model, const TrainingData& data) {
  std::vector<Schedule> schedules;
  schedules.reserve(data.events.size());
  for (const Events& events : data.events)
    schedules.emplace_back(events, model.classes, model.tr_s, lag_s(model.settings));
  return schedules;
}

// Before any long work, and before memory is spent.
void check_labels(std::span<const std::unique_ptr<RunReader>> runs,
                  std::span<const Schedule> schedules, const Model& model,
                  const TrainingData& data) {
  std::vector<int> classes;
  double volume_count = 0;
  for (std::size_t r = 0; r < runs.size(); ++r) {
    const RunInfo& info = runs[r]->info;
    const std::size_t count_before = classes.size();
    for (int i = model.settings.run.discard_volumes; i < info.volume_count; ++i) {
      const int class_index = schedules[r].at(i).class_index;
      if (class_index != kNoClass) classes.push_back(class_index);
    }
    if (classes.size() == count_before) {
      throw InputError(
          "{}: labels no kept volume of {} ({:g} s long) as one of {}. Check the names, and that "
          "times are in seconds from the first stored volume.",
          data.events[r].source, info.name, info.volume_count * model.tr_s,
          fmt::join(model.classes, ", "));
    }
    volume_count += info.volume_count;
  }
  require_every_class(class_sizes(classes, static_cast<int>(model.classes.size())), model, data);
  if (classes.size() > kMaxSamples ||
      volume_count * static_cast<double>(model.mask.size()) > kMaxFeatureValues) {
    throw InputError(
        "{} volumes of {} voxels, {} of them labelled, pass the limit of {:g} values or {} "
        "labelled "
        "volumes. Use fewer runs or a smaller mask.",
        volume_count, model.mask.size(), classes.size(), kMaxFeatureValues, kMaxSamples);
  }
}

// Following rest would give the answer away if rest were itself a class.
bool can_follow_rest(std::span<const Schedule> schedules, const Model& model) {
  return std::ranges::all_of(schedules, [&](const Schedule& schedule) {
    return schedule.has_regular_rest(model.settings.run.discard_volumes) &&
           schedule.at(kMaxRunVolumes).class_index == kNoClass;
  });
}

std::vector<BaselineKind> choose_baselines(std::span<const Schedule> schedules,
                                           const Model& model) {
  if (can_follow_rest(schedules, model)) return {BaselineKind::kRest, BaselineKind::kRunning};
  spdlog::info(
      "training only for a running baseline: rest is a class, or some run lacks regular rest. If "
      "events such as fixation are rest, list them in labels.rest.");
  return {BaselineKind::kRunning};
}

// Everything but the decoders.
Model outline_model(const TrainingData& data, const Settings& settings) {
  if (settings.svm.kernel == "linear" && !settings.svm.gamma.empty()) {
    throw InputError(
        "svm.gamma has no meaning for the linear kernel. Leave it out, or set svm.kernel.");
  }
  std::vector<std::string> classes = choose_classes(data);
  Model model;
  if (data.base) {
    model.reference = data.base->reference;
    model.mask = data.mask ? place_mask(*data.mask, model.reference) : data.base->mask;
    model.tr_s = data.base->tr_s;
    model.settings = settings;
  } else {
    const auto first = data.runs.front()();
    const PackedVolume volume = first_kept_volume(*first, settings.run.discard_volumes);
    model = about(first->info.name,
                  [&] { return reference_model(volume, first->info.tr_s, data, settings); });
    model.reference.slice_times_s = first->info.slice_times_s;
  }
  model.classes = std::move(classes);
  return model;
}

TrainedDecoder train_on(const CollectedSamples& set, const Model& model, const TrainingData& data,
                        const std::function<void(double)>& on_progress) {
  const Samples& samples = set.samples;
  const Subset sound = samples.unflagged();
  if (10 * sound.size() < samples.info.size()) {
    throw InputError(
        "only {} of the {} labelled volumes are free of artifacts. Leave out the runs in which the "
        "head jumps, or raise artifact.displacement_mm.",
        sound.size(), samples.info.size());
  }
  require_every_class(class_sizes(samples.classes_of(sound), samples.class_count), model, data);
  TrainedDecoder decoder = about(
      events_sources(data), [&] { return train_decoder(samples, model.settings, on_progress); });
  for (int& voxel : decoder.voxels) voxel = model.mask[voxel];
  decoder.training.unanswered = set.unanswered;
  if (model.settings.preprocess.motion)
    decoder.training.motion_accuracy = plain_balanced_accuracy(set.motion);
  decoder.training.global_accuracy = plain_balanced_accuracy(set.global);
  return decoder;
}

}  // namespace

Model reference_model(const PackedVolume& first, double tr_s, const TrainingData& data,
                      const Settings& settings) {
  Model model;
  model.settings = settings;
  model.tr_s = tr_s;
  model.reference = make_reference(first, settings);
  model.reference.slice_times_s = settings.run.slice_times_s;
  for (const NamedImage& tissue : data.tissues) add_tissue(tissue, model.reference);
  model.mask = data.mask ? place_mask(*data.mask, model.reference) : model.reference.brain;
  return model;
}

Model train_model(const TrainingData& data, const Settings& settings,
                  const ProgressListener& on_progress) {
  Model model = outline_model(data, settings);
  std::vector<std::unique_ptr<RunReader>> readers;
  double volume_count = 0;
  for (const RunOpener& open : data.runs)
    volume_count += readers.emplace_back(open())->info.volume_count;
  std::vector<Schedule> schedules = schedules_for(model, data);
  check_labels(readers, schedules, model, data);

  const std::vector<MeasuredRun> runs = measure_runs(
      model, readers, [&] { on_progress("preprocessing", kReadingShare / volume_count); });
  if (!settings.labels.lag_s) {
    model.settings.labels.lag_s =
        estimate_lag_s(model, runs, data.events, can_follow_rest(schedules, model));
    spdlog::info("estimated labels.lag_s = {:g}", lag_s(model.settings));
    schedules = schedules_for(model, data);
  }
  const std::vector<BaselineKind> baselines = choose_baselines(schedules, model);
  for (const BaselineKind baseline : baselines) {
    model.decoders.push_back(
        train_on(collect_samples(model, runs, schedules, baseline), model, data, [&](double share) {
          on_progress("cross-validating",
                      share * (1 - kReadingShare) / static_cast<double>(baselines.size()));
        }));
    model.decoders.back().baseline = baseline;
  }
  for (const std::string& doubt : doubts(model.decoders.front().training)) spdlog::warn(doubt);
  return model;
}

}  // namespace boldloop
