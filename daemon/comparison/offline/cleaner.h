#pragma once

#include "train/collect.h"

namespace boldloop {

// Fits each run as a whole, and apart from the others. It gives volumes less the drift and
// nuisance, or each trial's t values from a GLM with a regressor for every trial.
RunCleaner whole_run_cleaner(const PreparedRuns& prepared);

}  // namespace boldloop
