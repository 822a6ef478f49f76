#include "session/feedback/kinds/kinds.h"

namespace boldloop {

FeedbackKind python_feedback() {
  return {.name = "python",
          .meaning = "the value of the lab's own function",
          .unit = "its own unit",
          .basis = Basis::kScript,
          .range = {0, 1},
          .make = [](const Settings&, double) { return Measure(&Reading::scripted); }};
}

}  // namespace boldloop
