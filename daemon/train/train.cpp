#include "train/train.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "train/collect.h"
#include "train/fit.h"
#include "volume/mask.h"

namespace boldloop {
namespace {

// The kernel grows with the square of the first, and the features with the second.
constexpr int kMaxSamples = 10'000;
constexpr double kMaxFeatureValues = 1e9;
constexpr double kReadingShare = 0.6;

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

Mask choose_mask(const TrainingData& data, const Reference& reference) {
  if (!data.mask) return reference.brain;
  Mask mask = mask_on_grid(data.mask->volume, reference.volume.grid);
  const auto is_in_brain = [&](int voxel) {
    return std::ranges::binary_search(reference.brain, voxel);
  };
  if (std::ranges::none_of(mask, is_in_brain)) {
    throw InputError(
        "{}: selects no voxel of the brain in the first run. Check that it is not empty, and that "
        "it is in this session's scanner coordinates.",
        data.mask->name);
  }
  if (mask.size() > 2 * reference.brain.size()) {
    spdlog::warn(
        "{}: selects {} voxels, far more than the brain's {}. Any non-zero voxel counts, so "
        "threshold it first.",
        data.mask->name, mask.size(), reference.brain.size());
  }
  return mask;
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

// Before any long work, and before memory is spent.
void check_labels(std::span<const ScheduledRun> runs, const Model& model,
                  const TrainingData& data) {
  std::vector<int> classes;
  for (std::size_t r = 0; r < runs.size(); ++r) {
    const RunInfo& info = runs[r].reader->info;
    const std::size_t count_before = classes.size();
    for (int i = model.settings.run.discard_volumes; i < info.volume_count; ++i) {
      const int class_index = runs[r].schedule.at(i).class_index;
      if (class_index != kNoClass) classes.push_back(class_index);
    }
    if (classes.size() == count_before) {
      throw InputError(
          "{}: labels no kept volume of {} ({:g} s long) as one of {}. Check the names, and that "
          "times are in seconds from the first stored volume.",
          data.events[r].source, info.name, info.volume_count * model.tr_s,
          fmt::join(model.classes, ", "));
    }
  }
  require_every_class(class_sizes(classes, static_cast<int>(model.classes.size())), model, data);
  if (classes.size() > kMaxSamples ||
      static_cast<double>(classes.size() * model.mask.size()) > kMaxFeatureValues) {
    throw InputError(
        "{} labelled volumes of {} voxels pass the limit of {} volumes or {:g} values. Use fewer "
        "runs or a smaller mask.",
        classes.size(), model.mask.size(), kMaxSamples, kMaxFeatureValues);
  }
}

std::vector<BaselineKind> choose_baselines(std::span<const ScheduledRun> runs, const Model& model) {
  // Following rest would give the answer away if rest were itself a class.
  const bool can_follow_rest = std::ranges::all_of(runs, [&](const ScheduledRun& run) {
    return run.schedule.has_regular_rest(model.settings.run.discard_volumes) &&
           run.schedule.at(kMaxRunVolumes).class_index == kNoClass;
  });
  if (can_follow_rest) return {BaselineKind::kRest, BaselineKind::kRunning};
  spdlog::info(
      "training only for a running baseline: rest is a class, or some run lacks regular rest. If "
      "events such as fixation are rest, list them in labels.rest.");
  return {BaselineKind::kRunning};
}

void warn_of_doubtful_results(const Model& model) {
  // One block's luck in a short session is worth about this much.
  constexpr double kMargin = 0.1;
  const double accuracy = model.decoders.front().training.balanced_accuracy();
  if (accuracy < (1.0 / static_cast<double>(model.classes.size())) + kMargin) {
    spdlog::warn(
        "a balanced accuracy of {:.3f} is little or no better than chance, so this model is unfit "
        "for feedback. Check that each run has its own events file, and check the lag, TR and "
        "mask.",
        accuracy);
  }
}

}  // namespace

Model train_model(const TrainingData& data, const Settings& settings,
                  const ProgressListener& on_progress) {
  if (settings.svm.kernel == "linear" && !settings.svm.gamma.empty()) {
    throw InputError(
        "svm.gamma has no meaning for the linear kernel. Leave it out, or set svm.kernel.");
  }
  Model model;
  model.settings = settings;
  model.classes = choose_classes(data);
  const auto first = data.runs.front()();
  model.tr_s = first->info.tr_s;
  const PackedVolume reference = first_kept_volume(*first, settings.run.discard_volumes);
  model.reference = about(first->info.name, [&] { return make_reference(reference, settings); });
  model.mask = choose_mask(data, model.reference);

  std::vector<ScheduledRun> runs;
  double volume_count = 0;
  for (std::size_t i = 0; i < data.runs.size(); ++i) {
    runs.push_back(
        {data.runs[i](), {data.events[i], model.classes, model.tr_s, settings.labels.lag_s}});
    const RunInfo& info = runs.back().reader->info;
    about(info.name, [&] {
      check_same_protocol(info.grid, info.tr_s, first->info.grid, model.tr_s, first->info.name);
    });
    volume_count += info.volume_count;
  }
  check_labels(runs, model, data);

  const std::vector<BaselineKind> baselines = choose_baselines(runs, model);
  const auto sets = collect_samples(
      model, runs, baselines, [&] { on_progress("preprocessing", kReadingShare / volume_count); });
  for (std::size_t i = 0; i < baselines.size(); ++i) {
    const Samples& samples = sets[i].samples;
    require_every_class(class_sizes(samples.classes_of(samples.unflagged()), samples.class_count),
                        model, data);
    TrainedDecoder decoder = about(events_sources(data), [&] {
      return train_decoder(samples, settings, [&](double share) {
        on_progress("cross-validating",
                    share * (1 - kReadingShare) / static_cast<double>(sets.size()));
      });
    });
    decoder.baseline = baselines[i];
    decoder.training.unanswered = sets[i].unanswered;
    for (int& voxel : decoder.voxels) voxel = model.mask[voxel];
    model.decoders.push_back(std::move(decoder));
  }
  warn_of_doubtful_results(model);
  return model;
}

}  // namespace boldloop
