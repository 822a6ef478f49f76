#include "session/feedback/kind.h"

#include <fmt/ranges.h>

#include <map>

#include "base/error.h"
#include "base/text.h"

namespace boldloop {
namespace {

auto& feedback_kinds() {
  static std::map<std::string_view, FeedbackKind> kinds;
  return kinds;
}

}  // namespace

bool register_feedback(FeedbackKind kind) {
  const std::string_view name = kind.name;
  return feedback_kinds().emplace(name, std::move(kind)).second;
}

const FeedbackKind& feedback_kind(const std::string& name) {
  const auto kind = feedback_kinds().find(fold_case(name));
  if (kind != feedback_kinds().end()) return kind->second;
  std::vector<std::string_view> names;
  for (const auto& [each, unused] : feedback_kinds()) names.push_back(each);
  throw InputError("feedback.kind is \"{}\". Give one of {}.", name, fmt::join(names, ", "));
}

}  // namespace boldloop
