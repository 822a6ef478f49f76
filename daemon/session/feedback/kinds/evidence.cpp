#include "decode/readouts/classes.h"
#include "session/feedback/kinds/kinds.h"

namespace boldloop {
namespace {

double evidence_against_rest(const Reading& reading) {
  return reading.decoder.find<ClassReadout>()->evidence(reading.target);
}

}  // namespace

FeedbackKind evidence_feedback() {
  return {.name = "evidence",
          .meaning = "the log odds of the target class against rest",
          .unit = "log odds",
          .basis = Basis::kClassifier,
          .range = {-4, 4},
          .make = stateless(evidence_against_rest)};
}

}  // namespace boldloop
