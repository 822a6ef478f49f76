#pragma once

#include "review/run_setup.h"

namespace boldloop {

// What was done, in sentences for a paper. They tell only of the runs that count, and say which
// runs they are about wherever those differed. A part is empty if there was no such thing.
struct Methods {
  explicit Methods(const std::vector<RunSetup>& setups);

  [[nodiscard]] std::string paragraph() const;

  std::string design, software, cleaning, features, reinforcement, control, blinding, latency;
};

}  // namespace boldloop
