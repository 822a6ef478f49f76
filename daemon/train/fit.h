#pragma once

#include <functional>

#include "decode/model.h"
#include "train/search.h"

namespace boldloop {

// A decoder whose voxels are indices into the samples' features.
TrainedDecoder fit_decoder(const Samples& samples, const Subset& train, const SvmChoice& choice);

// Searches and fits on all samples. Its record comes from doing the same, search and all, without
// each held-out run in turn, so that the choice of C and gamma cannot flatter it.
// `on_progress` gets shares that add up to 1, from any thread.
TrainedDecoder train_decoder(const Samples& samples, const Settings& settings,
                             const std::function<void(double)>& on_progress);

// What a plain linear decoder reaches on a few features, in the same folds.
double plain_balanced_accuracy(const Samples& samples);

}  // namespace boldloop
