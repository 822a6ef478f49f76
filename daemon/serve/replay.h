#pragma once

#include "volume/run.h"

namespace boldloop {

struct ReplayOptions {
  double speed = 1;  // Times real time; 0 for as fast as the daemon answers.
  double patience_s = 60;
  std::vector<std::string> faults{};  // NOLINT(readability-redundant-member-init)
};

// Plays the scanner.
void replay(RunReader& run, const std::string& url, const ReplayOptions& options);

}  // namespace boldloop
