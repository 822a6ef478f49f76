#include "session/feedback/kinds/kinds.h"

namespace boldloop {
namespace {

double target_probability(const Reading& reading) {
  return reading.decoder.classifier().probabilities()[reading.target];
}

}  // namespace

FeedbackKind probability_feedback() {
  return {"probability", "the calibrated probability of the target class",
          "probability", 0,
          {0, 1},        stateless(target_probability)};
}

}  // namespace boldloop
