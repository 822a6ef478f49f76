#include "session/feedback/kinds/kinds.h"

namespace boldloop {
namespace {

double region_per_cent(const Reading& reading) { return 100.0 * reading.changes[0]; }

}  // namespace

FeedbackKind region_feedback() {
  return {"region",   "the per cent signal change of a region",
          "% change", 1,
          {-1, 1},    stateless(region_per_cent)};
}

}  // namespace boldloop
