#pragma once

#include "train/samples.h"

namespace boldloop {

struct Fold {
  Subset train, test;
};

struct Folds {
  bool are_runs = false;
  std::vector<Fold> list;  // Empty if the samples cannot be split.
};

// Tests each sample once, and trains every fold on every class. Neighbouring volumes share their
// noise, so it holds out whole runs or, where that cannot be done, whole blocks with a gap.
Folds make_folds(const Samples& samples, const Subset& subset, int max_folds);

// The first half of the runs, with any odd one, against the second. Empty if a half lacks a class.
std::vector<Fold> make_halves(const Samples& samples);

// Whether a stretch of one class begins here. `previous` may be null.
bool begins_block(const SampleInfo* previous, const SampleInfo& info);

// Stretches of one class.
int count_blocks(const Samples& samples);

}  // namespace boldloop
