#pragma once

#include <functional>
#include <span>

#include "decode/model.h"
#include "design/schedule.h"
#include "train/samples.h"
#include "volume/run.h"

namespace boldloop {

struct ScheduledRun {
  std::unique_ptr<RunReader> reader;
  Schedule schedule;
};

struct CollectedSamples {
  Samples samples;
  Eigen::VectorXi unanswered;  // For each class, labelled volumes that gave no features.
};

// Pushes the runs through the live pipeline, and keeps the labelled volumes' features within the
// model's mask: one set for each baseline. `on_volume` is called from any thread.
std::vector<CollectedSamples> collect_samples(const Model& model, std::span<ScheduledRun> runs,
                                              std::span<const BaselineKind> baselines,
                                              const std::function<void()>& on_volume);

}  // namespace boldloop
