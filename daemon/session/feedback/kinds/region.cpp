#include "session/feedback/kinds/kinds.h"

namespace boldloop {
namespace {

double region_per_cent(const Reading& reading) { return reading.regions[0]; }

}  // namespace

FeedbackKind region_feedback() {
  return {.name = "region",
          .meaning = "the per cent signal change of a region",
          .unit = "% change",
          .basis = Basis::kRegions,
          .region_count = 1,
          .range = {-1, 1},
          .make = stateless(region_per_cent)};
}

}  // namespace boldloop
