#pragma once

#include "train/train.h"

namespace boldloop {

// Trains with a progress bar on standard error: redrawn on a terminal, a few lines in a log.
Model train_with_progress(const TrainingData& data, const Settings& settings);

}  // namespace boldloop
