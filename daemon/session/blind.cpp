#include "session/blind.h"

#include "session/words.h"

namespace boldloop {

void clear_feedback(pb::Prediction& prediction) {
  prediction.clear_feedback();
  prediction.clear_reward();
  prediction.clear_threshold();
  prediction.clear_feedback_lag_s();
}

pb::Prediction Blind::for_display(pb::Prediction prediction) const {
  if (!is_on_ || run_type_named(prediction.run_type()) != RunType::kFeedback) return prediction;
  prediction.clear_predicted();
  prediction.clear_probabilities();
  prediction.clear_regions();
  prediction.clear_readouts();
  prediction.clear_value();
  prediction.clear_signal();
  return prediction;
}

pb::Prediction Blind::for_operator(pb::Prediction prediction) const {
  if (is_on_) clear_feedback(prediction);
  return for_display(std::move(prediction));
}

pb::RunSummary Blind::for_anyone(pb::RunSummary summary) const {
  if (!is_on_) return summary;
  if (run_type_named(summary.run_type()) == RunType::kFeedback) {
    summary.clear_accuracy();
    summary.clear_correlation();
    summary.clear_error();
  }
  summary.clear_mean_feedback();
  return summary;
}

std::string Blind::arm_name(pb::Arm arm) const { return is_on_ ? "blinded" : name_of(arm); }

std::optional<double> Blind::first_threshold(const pb::Opening& opening) const {
  return is_on_ && opening.day() > 1 ? std::nullopt : std::optional(opening.threshold());
}

}  // namespace boldloop
