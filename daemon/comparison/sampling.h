#pragma once

#include "train/folds.h"
#include "train/prepare.h"

namespace boldloop {

// From runs to samples and folds as in training, but with the offline settings obeyed.

// With normalisation, its model is then on the template's grid.
std::unique_ptr<PreparedRuns> prepare_for_comparison(const TrainingData& data,
                                                     const Settings& settings);

// By the settings of the prepared model.
Samples comparison_samples(const PreparedRuns& prepared);

void scale_to_length(Samples& samples, double length);

// As compare.split says. Whole blocks serve where whole runs cannot be held out.
Folds comparison_folds(const Samples& samples, const Settings& settings);

}  // namespace boldloop
