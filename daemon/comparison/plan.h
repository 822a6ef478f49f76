#pragma once

#include "base/settings.h"
#include "proto/comparison.pb.h"

namespace boldloop {

// A comparison with its sweeps and candidates, and no results.
pb::Comparison plan_comparison(const Assignments& recipe);

struct Candidate {
  std::string name;
  Assignments own;  // Its sweep's keys.
  Assignments all;  // With the recipe's.

  [[nodiscard]] Settings settings() const { return with({}, all); }
  // What is left of it for train and serve.
  [[nodiscard]] Assignments live() const;
  // Those of its own keys that say how voxels are selected.
  [[nodiscard]] Assignments selection() const;
};

// Of every sweep, in order.
std::vector<Candidate> candidates_of(const pb::Comparison& comparison);

// boldloop's own methods, with as much of the recipe as describes the data.
Settings default_methods(const pb::Comparison& comparison);

// As people write it: 8 for [8], and linear for "linear".
std::string plain_value(std::string toml);

// Refuses a study.json that is not whole.
pb::Comparison read_comparison(const Path& path);

}  // namespace boldloop
