#include "session/feedback/kinds/kinds.h"

namespace boldloop {
namespace {

double difference_per_cent(const Reading& reading) {
  return reading.regions[0] - reading.regions[1];
}

}  // namespace

FeedbackKind difference_feedback() {
  return {.name = "difference",
          .meaning = "the difference in per cent signal change between two regions",
          .unit = "difference in % change",
          .basis = Basis::kRegions,
          .region_count = 2,
          .range = {-1, 1},
          .make = stateless(difference_per_cent)};
}

}  // namespace boldloop
