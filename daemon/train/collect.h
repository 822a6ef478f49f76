#pragma once

#include "train/prepare.h"
#include "train/samples.h"

namespace boldloop {

struct CleanedVolume {
  Eigen::ArrayXf features;  // Empty if the volume gave none.
  Eigen::ArrayXf signal_changes;
};

// Gives one for each stored volume of the run in this place.
using RunCleaner = std::function<std::vector<CleanedVolume>(int run)>;

// The second half of the live pipeline.
RunCleaner causal_cleaner(const PreparedRuns& prepared, BaselineKind baseline);

struct CollectedSamples {
  Samples samples;
  // The same volumes, with nothing but their motion, or their global signal, as features.
  Samples motion, global;
};

// Refuses runs that leave a class with no sound sample. They must outlive the samples.
CollectedSamples collect_samples(const PreparedRuns& prepared, const RunCleaner& clean);

}  // namespace boldloop
