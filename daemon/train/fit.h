#pragma once

#include <functional>

#include "decode/model.h"
#include "train/search.h"

namespace boldloop {

// A classifier whose voxels are indices into the samples' features.
TrainedClassifier fit_classifier(const Samples& samples, const Subset& train,
                                 const SvmChoice& choice);

// Searches and fits on all samples. Its record comes from doing the same, search and all, without
// each held-out run in turn, so that the choice of C and gamma cannot flatter it.
// `on_progress` gets shares that add up to 1, from any thread.
TrainedClassifier train_classifier(const Samples& samples, const Settings& settings,
                                   const std::function<void(double)>& on_progress);

// What a plain linear classifier reaches on a few features, in the same folds.
double plain_balanced_accuracy(const Samples& samples);

}  // namespace boldloop
