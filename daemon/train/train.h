#pragma once

#include "train/prepare.h"

namespace boldloop {

// Gets further shares of the work, which add up to 1, from any thread.
using ProgressListener = std::function<void(std::string_view activity, double share)>;

Model train_model(const TrainingData& data, const Settings& settings,
                  const ProgressListener& on_progress);

}  // namespace boldloop
