#include "decode/readouts/classes.h"
#include "session/feedback/kinds/kinds.h"

namespace boldloop {
namespace {

double target_probability(const Reading& reading) {
  return reading.decoder.find<ClassReadout>()->values()[reading.target];
}

}  // namespace

FeedbackKind probability_feedback() {
  return {.name = "probability",
          .meaning = "the calibrated probability of the target class",
          .unit = "probability",
          .basis = Basis::kClassifier,
          .range = {0, 1},
          .make = stateless(target_probability)};
}

}  // namespace boldloop
