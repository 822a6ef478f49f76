#include "session/feedback/kind.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"
#include "session/feedback/kinds/kinds.h"

namespace boldloop {

const FeedbackKind& feedback_kind(const Settings& settings) {
  static const std::array kinds{correlation_feedback(), difference_feedback(),  distance_feedback(),
                                evidence_feedback(),    probability_feedback(), python_feedback(),
                                region_feedback(),      value_feedback()};
  std::string name = settings.feedback.kind;
  if (name == "probability" && !settings.feedback.python.empty()) name = "python";
  if (name == "probability" && is_regression(settings)) name = "value";
  std::vector<std::string_view> names;
  for (const FeedbackKind& kind : kinds) {
    if (kind.name == fold_case(name)) return kind;
    names.push_back(kind.name);
  }
  throw InputError("feedback.kind is \"{}\". Give one of {}.", name, fmt::join(names, ", "));
}

std::array<double, 2> feedback_range(const Settings& settings, const Model* model) {
  if (const auto& range = settings.feedback.range; range.size() == 2) return {range[0], range[1]};
  const FeedbackKind& kind = feedback_kind(settings);
  if (kind.basis != Basis::kRegression || model == nullptr || model->readouts.empty())
    return kind.range;
  const auto& regression = model->readouts.front().training.regression;
  return regression ? std::array{regression->lowest, regression->highest} : kind.range;
}

}  // namespace boldloop
