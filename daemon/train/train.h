#pragma once

#include <functional>
#include <optional>

#include "decode/model.h"
#include "design/events.h"
#include "volume/run.h"

namespace boldloop {

struct TrainingData {
  std::vector<RunOpener> runs;
  std::vector<Events> events;        // One for each run.
  std::optional<NamedImage> mask;    // The automatic brain mask if absent.
  std::vector<NamedImage> tissues;   // Masks whose mean signals are regressed out.
  std::optional<Model> base;         // Whose reference, regions and mask a session goes on with.
  std::vector<std::string> classes;  // Every name in the events if empty.
};

// Gets further shares of the work, which add up to 1, from any thread.
using ProgressListener = std::function<void(std::string_view activity, double share)>;

// A model with no decoders, whose reference is this volume.
Model reference_model(const PackedVolume& first, double tr_s, const TrainingData& data,
                      const Settings& settings);

Model train_model(const TrainingData& data, const Settings& settings,
                  const ProgressListener& on_progress);

}  // namespace boldloop
