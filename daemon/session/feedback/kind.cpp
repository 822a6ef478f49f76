#include "session/feedback/kind.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"
#include "session/feedback/kinds/kinds.h"

namespace boldloop {

const FeedbackKind& feedback_kind(const std::string& name) {
  static const std::array kinds{correlation_feedback(), difference_feedback(),  distance_feedback(),
                                evidence_feedback(),    probability_feedback(), region_feedback()};
  std::vector<std::string_view> names;
  for (const FeedbackKind& kind : kinds) {
    if (kind.name == fold_case(name)) return kind;
    names.push_back(kind.name);
  }
  throw InputError("feedback.kind is \"{}\". Give one of {}.", name, fmt::join(names, ", "));
}

}  // namespace boldloop
