#include "session/feedback/obstacle.h"

#include <fmt/ranges.h>

#include "decode/doubts.h"
#include "design/schedule.h"

namespace boldloop {

std::string lack_of_target(const Events& events, const std::vector<std::string>& classes) {
  std::vector<std::string> names = class_names({&events, 1});
  const auto is_class = [&](std::string_view name) {
    return find_class(classes, name) != kNoClass;
  };
  if (std::ranges::any_of(names, is_class)) return "";
  names.resize(std::min<std::size_t>(names.size(), kMaxClasses));
  return fmt::format(
      "it has no target, and none of its events ({}) is a class ({}). Name the class to feed back "
      "in feedback.target, or with boldloop ctl target.",
      fmt::join(names, ", "), fmt::join(classes, ", "));
}

std::string lack_of_classifier(const TrainedReadout* classifier, bool accepts_unfit) {
  if (classifier == nullptr)
    return "there is no trained model. Scan or redo the training runs, or give one with boldloop "
           "ctl load.";
  if (accepts_unfit || !is_unfit(classifier->training)) return "";
  return fmt::format(
      "the model's {} is too near to chance. Scan more training runs, or "
      "load another model; boldloop ctl accept uses this one all the same.",
      describe_score(classifier->training));
}

}  // namespace boldloop
