#pragma once

#include "session/record/history.h"

namespace boldloop {

struct Agreement {
  int volume_count = 0, differing_count = 0;
  double largest_difference = 0;  // Among probabilities, motion and feedback.
};

// Decodes the run's recorded volumes again, with its recorded model, markers and commands.
Agreement verify_run(const History& history, const RunHistory& run);

}  // namespace boldloop
