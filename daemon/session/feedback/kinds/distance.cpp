#include "decode/readouts/classes.h"
#include "session/feedback/kinds/kinds.h"

namespace boldloop {
namespace {

double distance_from_boundary(const Reading& reading) {
  return reading.decoder.find<ClassReadout>()->classifier().distance(reading.target);
}

}  // namespace

FeedbackKind distance_feedback() {
  return {
      .name = "distance",
      .meaning = "the signed distance from the nearest boundary of the target class, in log odds",
      .unit = "distance in log odds",
      .basis = Basis::kClassifier,
      .range = {-4, 4},
      .make = stateless(distance_from_boundary)};
}

}  // namespace boldloop
