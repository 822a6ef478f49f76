#include "session/feedback/kinds/kinds.h"

namespace boldloop {
namespace {

double difference_per_cent(const Reading& reading) {
  return 100.0 * (reading.changes[0] - reading.changes[1]);
}

}  // namespace

FeedbackKind difference_feedback() {
  return {"difference",
          "the difference in per cent signal change between two regions",
          "difference in % change",
          2,
          {-1, 1},
          stateless(difference_per_cent)};
}

}  // namespace boldloop
