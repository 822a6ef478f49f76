#include "session/feedback/kinds/kinds.h"

namespace boldloop {
namespace {

// The log odds against rest where that is a class, and otherwise over those that rest itself earns.
double evidence_against_rest(const Reading& reading) {
  const Eigen::ArrayXd& p = reading.decoder.classifier().probabilities();
  const auto log_of = [](double probability) { return std::log(std::max(probability, 1e-9)); };
  const int rest = find_class(reading.decoder.model().classes, kRestName);
  if (rest != kNoClass) return log_of(p[reading.target]) - log_of(p[rest]);
  const Eigen::ArrayXf& at_rest = reading.decoder.trained()->training.rest_probabilities;
  const auto log_odds = [&](double probability) {
    return log_of(probability) - log_of(1 - probability);
  };
  return log_odds(p[reading.target]) - log_odds(at_rest.size() > 0
                                                    ? at_rest[reading.target]
                                                    : 1.0 / static_cast<double>(p.size()));
}

}  // namespace

FeedbackKind evidence_feedback() {
  return {"evidence", "the log odds of the target class against rest",
          "log odds", 0,
          {-4, 4},    stateless(evidence_against_rest)};
}

}  // namespace boldloop
