#pragma once

#include "base/bids.h"
#include "cli/command.h"
#include "train/train.h"

namespace boldloop {

// The options that name training data, for every command that trains.
struct TrainingInputs {
  std::vector<std::string> bold, events, classes, tissues;
  std::string mask, roi, anat;
  BidsQuery bids;

  void add_options(const Command& command);

  [[nodiscard]] std::vector<Path> run_files(const Settings& settings) const;
  // All that read() opens.
  [[nodiscard]] std::vector<Path> files(const Settings& settings) const;

  // Refuses an output that is one of them, or a scan.
  void protect(const Settings& settings, const Path& output) const;

  [[nodiscard]] TrainingData read(const Settings& settings) const;
};

}  // namespace boldloop
