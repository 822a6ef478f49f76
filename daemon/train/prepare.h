#pragma once

#include <optional>

#include "atlas/template_fit.h"
#include "design/schedule.h"
#include "train/measure.h"

namespace boldloop {

struct TrainingData {
  std::vector<RunOpener> runs;
  std::vector<Events> events;        // One for each run.
  std::optional<NamedImage> mask;    // The automatic brain mask if absent.
  std::optional<NamedImage> roi;     // For the schemes that select within regions.
  std::optional<NamedImage> anat;    // Helps to place atlas regions.
  std::vector<NamedImage> tissues;   // Masks whose mean signals are regressed out.
  std::optional<Model> base;         // Whose reference, regions and mask a session goes on with.
  std::vector<std::string> classes;  // Every name in the events if empty.
  std::shared_ptr<const TemplateFit> fit;  // If it is known already.
};

// Refuses settings that cannot work, without reading a run.
void check_training(const TrainingData& data, const Settings& settings);

// Runs that are yet to be scanned.
struct PlannedTraining {
  TrainingData data;          // With events, which are empty where markers will give them.
  std::vector<RunInfo> runs;  // Their lengths and TR are 0 if unknown.
  bool has_all_events;
};

// Refuses what training would. The mask is empty if it is not known yet.
void check_planned_training(const PlannedTraining& planned, const Settings& settings, Mask mask);

// The voxels that training would choose among, on the reference of `base`. It may fit the template.
Mask place_training_masks(const TrainingData& data, const Model& base, const Settings& settings);

// A model with no readouts, with the data's masks on this reference.
Model reference_model(Reference reference, double tr_s, const TrainingData& data,
                      const Settings& settings);

// Training runs, checked, labelled and in one space.
struct PreparedRuns {
  // Settles the space and the classes.
  PreparedRuns(const TrainingData& data, const Settings& settings);

  // Reads the runs, by measure_runs() or the like.
  using Measuring = std::function<std::vector<MeasuredRun>(const Readers&)>;
  void measure(const TrainingData& data, const Measuring& measuring);

  [[nodiscard]] bool can_follow_rest() const;

  Model model;  // Without readouts.
  Mask regions;
  std::shared_ptr<const TemplateFit> fit;  // Null unless the settings need one.
  std::vector<Events> events;
  std::vector<Schedule> schedules;
  std::vector<MeasuredRun> runs;
};

// For messages.
std::string events_sources(std::span<const Events> runs);

void require_every_class(const Eigen::ArrayXi& sizes, const Model& model,
                         std::span<const Events> events);

}  // namespace boldloop
