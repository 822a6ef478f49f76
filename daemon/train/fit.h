#pragma once

#include "train/estimator.h"
#include "train/search.h"

namespace boldloop {

// A classifier whose voxels are indices into the samples' features.
TrainedReadout fit_classifier(const Samples& samples, const Subset& train, const SvmChoice& choice);

// What a plain linear classifier reaches on a few features, in the same folds.
double plain_balanced_accuracy(const Samples& samples);

}  // namespace boldloop
