#include "decode/readouts/regression.h"
#include "session/feedback/kinds/kinds.h"

namespace boldloop {
namespace {

double estimated_value(const Reading& reading) {
  return reading.decoder.find<RegressionReadout>()->values()[0];
}

}  // namespace

FeedbackKind value_feedback() {
  return {.name = "value",
          .meaning = "the regression's estimate of its target",
          .unit = "estimate",
          .basis = Basis::kRegression,
          .range = {0, 1},
          .make = stateless(estimated_value)};
}

}  // namespace boldloop
