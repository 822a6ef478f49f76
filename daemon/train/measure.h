#pragma once

#include <functional>

#include "decode/model.h"
#include "preprocess/measurement.h"
#include "volume/run.h"

namespace boldloop {

using Readers = std::vector<std::unique_ptr<RunReader>>;

// One for each stored volume, with values for the model's mask.
using MeasuredRun = std::vector<Measurement>;

// Pushes the runs through the first half of the live pipeline. `on_volume` gets the run's place and
// each measurement, which it may change. It is called from one thread for each run.
std::vector<MeasuredRun> measure_runs(const Model& model, const Readers& runs,
                                      const std::function<void(int, Measurement&)>& on_volume);

}  // namespace boldloop
