#pragma once

#include <functional>
#include <span>

#include "decode/model.h"
#include "design/schedule.h"
#include "preprocess/measurement.h"
#include "train/samples.h"
#include "volume/run.h"

namespace boldloop {

// One for each stored volume, with values for the model's mask.
using MeasuredRun = std::vector<Measurement>;

// Pushes the runs through the first half of the live pipeline. `on_volume` is called from any
// thread.
std::vector<MeasuredRun> measure_runs(const Model& model,
                                      std::span<const std::unique_ptr<RunReader>> runs,
                                      const std::function<void()>& on_volume);

struct CollectedSamples {
  Samples samples;
  // The same volumes, with nothing but their motion, or their global signal, as features.
  Samples motion, global;
  Eigen::VectorXi unanswered;  // For each class, labelled volumes that gave no features.
};

// Pushes them through the second half, under one baseline.
CollectedSamples collect_samples(const Model& model, std::span<const MeasuredRun> runs,
                                 std::span<const Schedule> schedules, BaselineKind baseline);

}  // namespace boldloop
