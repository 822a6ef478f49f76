#pragma once

#include "base/clock.h"
#include "volume/run.h"

namespace boldloop {

struct ReplayOptions {
  double speed = 1;  // Times real time; 0 for as fast as the daemon answers.
  double patience_s = 60;
  // NOLINTBEGIN(readability-redundant-member-init): these may be left out of an initialiser.
  std::vector<std::string> faults{};
  // With when the volume was due, if the last one held it up, so that a stall hides no waiting.
  std::function<void(int index, Clock::time_point)> on_send{};
  // NOLINTEND(readability-redundant-member-init)
};

// Plays the scanner.
void replay(RunReader& run, const std::string& url, const ReplayOptions& options);

}  // namespace boldloop
