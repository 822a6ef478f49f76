#include "train/prepare.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "atlas/atlas.h"
#include "base/error.h"
#include "base/text.h"
#include "preprocess/reference_finder.h"
#include "train/lag.h"
#include "train/samples.h"

namespace boldloop {
namespace {

// The kernel grows with the square of the first, and the features with the second.
constexpr int kMaxSamples = 10'000;
constexpr double kMaxFeatureValues = 1e9;

// Regression labels its volumes as one class, which has the target's name.
std::vector<std::string> regression_class(const TrainingData& data, const std::string& target) {
  for (const Events& events : data.events) {
    if (!events.list.empty() &&
        std::ranges::none_of(events.list, [](const Event& each) { return each.value.has_value(); }))
      throw InputError(
          "{}: has no column \"{}\" with numbers. Add one, or correct --target or labels.target.",
          events.source, target);
  }
  return {target};
}

std::vector<std::string> choose_classes(const TrainingData& data, const Settings& settings) {
  if (is_regression(settings)) return regression_class(data, settings.labels.target);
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
        "{}: training needs 2 to {} classes, not {}. Choose them with --classes or "
        "session.classes; \"rest\" can be one.",
        events_sources(data.events), kMaxClasses, classes.size());
  }
  return classes;
}

std::vector<Schedule> schedules_for(const Model& model, const TrainingData& data) {
  std::vector<Schedule> schedules;
  schedules.reserve(data.events.size());
  for (const Events& events : data.events)
    schedules.emplace_back(events, model.classes, model.tr_s, labelling_of(model.settings));
  return schedules;
}

void check_lost_events(const Schedule& schedule, const Events& events, int first_volume,
                       int end_volume) {
  const auto [lost_count, count] = schedule.count_lost_trials(first_volume, end_volume);
  if (lost_count == 0) return;
  const std::string loss = fmt::format(
      "{}: {} of its {} blocks label no volume, since they share theirs with other classes",
      events.source, lost_count, count);
  if (10 * lost_count > count) {
    throw InputError(
        "{}. To decode events that come so close, set features.samples = \"trials\"; to leave out "
        "cues and responses, give --classes or session.classes.",
        loss);
  }
  spdlog::warn("{}.", loss);
}

void check_size(double volume_count, std::size_t voxel_count, std::size_t labelled_count) {
  if (labelled_count > kMaxSamples)
    throw InputError("{} labelled volumes pass the limit of {}. Use fewer runs.", labelled_count,
                     kMaxSamples);
  if (volume_count * static_cast<double>(voxel_count) > kMaxFeatureValues)
    throw InputError(
        "{} volumes of {} voxels pass the limit of {:g} values. Use fewer runs or a smaller mask.",
        volume_count, voxel_count, kMaxFeatureValues);
}

// Before any long work, and before memory is spent.
void check_labels(std::span<const RunInfo> runs, std::span<const Schedule> schedules,
                  const Model& model, const TrainingData& data) {
  std::vector<int> classes;
  double volume_count = 0;
  for (std::size_t r = 0; r < runs.size(); ++r) {
    const RunInfo& info = runs[r];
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
    check_lost_events(schedules[r], data.events[r], model.settings.run.discard_volumes,
                      info.volume_count);
    volume_count += info.volume_count;
  }
  require_every_class(class_sizes(classes, static_cast<int>(model.classes.size())), model,
                      data.events);
  check_size(volume_count, model.mask.size(), classes.size());
}

Model on_base(const Model& base, const TrainingData& data, const Settings& settings) {
  Model model;
  model.reference = base.reference;
  model.mask = data.mask ? place_mask(*data.mask, model.reference, MaskUse::kSearch) : base.mask;
  model.tr_s = base.tr_s;
  model.settings = settings;
  return model;
}

Model outline_model(const TrainingData& data, const Settings& settings) {
  check_training(data, settings);
  std::vector<std::string> classes = choose_classes(data, settings);
  Model model;
  if (data.base) {
    model = on_base(*data.base, data, settings);
  } else {
    const auto first = data.runs.front()();
    model = reference_model(find_reference(*first, settings), first->info.tr_s, data, settings);
  }
  model.classes = std::move(classes);
  return model;
}

// Gives the model any mask from the atlas, and returns the regions to select within.
Mask place_masks(const TrainingData& data, Model& model, std::shared_ptr<const TemplateFit>& fit) {
  const Settings& settings = model.settings;
  const bool places_mask = !data.mask && !settings.atlas.mask.empty();
  const bool places_regions = !data.roi && !settings.atlas.regions.empty();
  Mask regions = data.roi ? place_mask(*data.roi, model.reference, MaskUse::kSearch) : Mask();
  about("the first run", [&] {
    if (!fit && (places_mask || places_regions || !settings.offline.normalise_mm.empty()))
      fit = std::make_shared<TemplateFit>(fit_template(model.reference, data.anat, settings));
  });
  if (!places_mask && !places_regions) return regions;
  const Atlas atlas(settings);
  if (places_mask) model.mask = atlas.place(settings.atlas.mask, *fit, model.reference);
  return places_regions ? atlas.place(settings.atlas.regions, *fit, model.reference) : regions;
}

}  // namespace

std::string events_sources(std::span<const Events> runs) {
  std::set<std::string> sources;
  for (const Events& events : runs) sources.insert(events.source);
  return fmt::to_string(fmt::join(sources, ", "));
}

void require_every_class(const Eigen::ArrayXi& sizes, const Model& model,
                         std::span<const Events> events) {
  Eigen::Index smallest = 0;
  if (sizes.minCoeff(&smallest) > 0) return;
  throw InputError(
      "{}: the class \"{}\" has no volumes to train on. The events name {}. Check its spelling, "
      "and that its events cover kept volumes after some rest, or leave it out with --classes or "
      "session.classes.",
      events_sources(events), model.classes[smallest], fmt::join(class_names(events), ", "));
}

void check_training(const TrainingData& data, const Settings& settings) {
  if (is_regression(settings) && (selects_by_glm(settings) || !data.classes.empty()))
    throw InputError(
        "regression has no classes, and selects by select.scheme = top or none. Leave out any list "
        "of classes, and other schemes.");
  if (settings.svm.kernel == "linear" && !settings.svm.gamma.empty()) {
    throw InputError(
        "svm.gamma has no meaning for the linear kernel. Leave it out, or set svm.kernel.");
  }
  if (settings.select.scheme.starts_with('r') && !data.roi && settings.atlas.regions.empty()) {
    throw InputError(
        "select.scheme = {} selects within regions. Give them with --roi, or name them in "
        "atlas.regions.",
        settings.select.scheme);
  }
}

void check_planned_training(const PlannedTraining& planned, const Settings& settings, Mask mask) {
  const TrainingData& data = planned.data;
  check_training(data, settings);
  Model model;
  model.settings = settings;
  model.tr_s = planned.runs.front().tr_s;
  model.mask = std::move(mask);
  if (planned.has_all_events || !data.classes.empty())
    model.classes = choose_classes(data, settings);
  if (planned.has_all_events && model.tr_s > 0) {
    check_labels(planned.runs, schedules_for(model, data), model, data);
    return;
  }
  double volume_count = 0;
  for (const RunInfo& run : planned.runs) volume_count += run.volume_count;
  check_size(volume_count, model.mask.size(), 0);
  if (!planned.has_all_events || is_regression(settings)) return;
  std::vector<std::string> named = class_names(data.events);
  named.emplace_back(kRestName);
  Eigen::ArrayXi is_named(model.classes.size());
  for (int c = 0; c < is_named.size(); ++c)
    is_named[c] = find_class(named, model.classes[c]) == kNoClass ? 0 : 1;
  require_every_class(is_named, model, data.events);
}

Mask place_training_masks(const TrainingData& data, const Model& base, const Settings& settings) {
  Model model = on_base(base, data, settings);
  auto fit = data.fit;
  place_masks(data, model, fit);
  return model.mask;
}

Model reference_model(Reference reference, double tr_s, const TrainingData& data,
                      const Settings& settings) {
  Model model;
  model.settings = settings;
  model.tr_s = tr_s;
  model.reference = std::move(reference);
  for (const NamedImage& tissue : data.tissues) add_tissue(tissue, model.reference);
  model.mask =
      data.mask ? place_mask(*data.mask, model.reference, MaskUse::kSearch) : model.reference.brain;
  return model;
}

PreparedRuns::PreparedRuns(const TrainingData& data, const Settings& settings)
    : model(outline_model(data, settings)), fit(data.fit), events(data.events) {
  regions = place_masks(data, model, fit);
}

void PreparedRuns::measure(const TrainingData& data, const Measuring& measuring) {
  Readers readers;
  std::vector<RunInfo> infos;
  infos.reserve(data.runs.size());
  for (const RunOpener& open : data.runs) infos.push_back(readers.emplace_back(open())->info);
  schedules = schedules_for(model, data);
  check_labels(infos, schedules, model, data);
  runs = measuring(readers);
  if (!model.settings.labels.lag_s) {
    model.settings.labels.lag_s =
        estimate_lag_s(model, runs, events, can_follow_rest() && !is_regression(model.settings));
    spdlog::info("estimated labels.lag_s = {:g}", lag_s(model.settings));
    schedules = schedules_for(model, data);
  }
}

// Following rest would give the answer away if rest were itself a class.
bool PreparedRuns::can_follow_rest() const {
  return std::ranges::all_of(schedules, [&](const Schedule& schedule) {
    return schedule.has_regular_rest(model.settings.run.discard_volumes) &&
           schedule.at(kMaxRunVolumes).class_index == kNoClass;
  });
}

}  // namespace boldloop
