#pragma once

#include "session/setup/study.h"

namespace boldloop {

// How the next run would go, were it scanned now.
struct Outlook {
  RunPlan run;  // With the operator's target, if they have set one.
  std::optional<Events> events;
  std::string events_problem;  // Why its file can no longer be read.
  std::string baseline;        // Empty without a model.
  bool lacks_rest = false;     // Its events have so little that the baseline is another.
  std::string obstacle;        // Why it would give no feedback; empty if it would.
};

// The model may be null, and the TR 0 if it is unknown.
Outlook look_ahead(const Study& study, const History& history, const Model* model, double tr_s);

}  // namespace boldloop
