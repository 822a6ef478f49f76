#include "decode/probability.h"
#include "session/feedback/kinds/kinds.h"

namespace boldloop {
namespace {

double distance_from_boundary(const Reading& reading) {
  const SvmWeights& weights = reading.decoder.trained()->weights;
  double nearest = std::numeric_limits<double>::infinity();
  for_each_pair(static_cast<int>(weights.class_order.size()), [&](int pair, int first, int second) {
    const double distance =
        weights.slope * (reading.decoder.classifier().decisions()[pair] - weights.centre[pair]);
    if (first == reading.target) nearest = std::min(nearest, distance);
    if (second == reading.target) nearest = std::min(nearest, -distance);
  });
  return nearest;
}

}  // namespace

FeedbackKind distance_feedback() {
  return {"distance",
          "the signed distance from the nearest boundary of the target class, in log odds",
          "distance in log odds",
          0,
          {-4, 4},
          stateless(distance_from_boundary)};
}

}  // namespace boldloop
