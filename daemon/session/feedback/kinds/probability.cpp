#include "session/feedback/kind.h"

namespace boldloop {
namespace {

double target_probability(const Reading& reading) {
  return reading.decoder.classifier().probabilities()[reading.target];
}

[[maybe_unused]] const bool has_probability =
    register_feedback({"probability",
                       "the calibrated probability of the target class",
                       0,
                       {0, 1},
                       stateless(target_probability)});

}  // namespace
}  // namespace boldloop
