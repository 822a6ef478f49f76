#pragma once

#include "proto/comparison.pb.h"
#include "train/train.h"

namespace boldloop {

// Some keys say how files are read, and they too can be swept.
using DataReader = std::function<TrainingData(const Settings&)>;

// Cross-validates every candidate of the plan, its live version, and the default methods.
pb::Participant compare_candidates(const pb::Comparison& plan, const DataReader& read,
                                   const ProgressListener& on_progress);

}  // namespace boldloop
