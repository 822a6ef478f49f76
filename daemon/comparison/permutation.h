#pragma once

#include <functional>

#include "base/settings.h"
#include "proto/comparison.pb.h"
#include "train/folds.h"

namespace boldloop {

// Cross-validates with the true labels, then with labels that have traded places within each run.
// Every step that sees labels is done anew. `on_progress` gets shares of 1, from any thread.
pb::PermutationTest permutation_test(const Samples& samples, const Settings& settings, int count,
                                     const std::function<void(double)>& on_progress);

}  // namespace boldloop
