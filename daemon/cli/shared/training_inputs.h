#pragma once

#include "base/bids.h"
#include "cli/command.h"
#include "train/train.h"

namespace boldloop {

// The options that name training data, for every command that trains.
struct TrainingInputs {
  std::vector<std::string> bold, events, classes, tissues;
  std::string mask;
  BidsQuery bids;

  void add_options(const Command& command);

  // `output` is refused if it is one of the inputs.
  [[nodiscard]] TrainingData read(const Settings& settings, const Path& output) const;
};

}  // namespace boldloop
