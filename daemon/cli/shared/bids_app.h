#pragma once

#include "cli/shared/training_inputs.h"
#include "proto/comparison.pb.h"

namespace boldloop {

// compare as a BIDS App: OUTPUT/sub-LABEL for each participant, and OUTPUT/group.
struct BidsApp {
  Path data_set, output;
  std::string level;
  std::vector<std::string> labels;  // All participants if empty.

  // Skips those who are finished, and goes on past those whose files are refused.
  void run_participants(const pb::Comparison& plan, const TrainingInputs& inputs) const;

  // Refuses results that are missing, or of different recipes. A plan and classes need not be
  // given.
  [[nodiscard]] pb::Comparison run_group(const pb::Comparison& plan,
                                         const std::vector<std::string>& classes) const;
};

}  // namespace boldloop
