#pragma once

#include "proto/comparison.pb.h"
#include "train/train.h"

namespace boldloop {

// The simulation of Misaki et al. 2013: two gratings of 0.1 cycles/mm in opposite phase, on 50 by
// 50 pixels of 2 mm, with 20 noisy samples of each.
struct SineOptions {
  double noise = 5;  // Its deviation, in amplitudes.
  int repetitions = 100;
};

// Leaves one sample out. Each repetition, with noise of its own, stands as one fold.
pb::Participant compare_on_sines(const pb::Comparison& plan, const SineOptions& options,
                                 const ProgressListener& on_progress);

}  // namespace boldloop
