// Why a feedback run would give no feedback. Each gives the cause and the remedy, or "" for none.
#pragma once

#include "decode/model.h"
#include "design/events.h"

namespace boldloop {

// For a run with no fixed target.
std::string lack_of_target(const Events& events, const std::vector<std::string>& classes);

// For a kind of feedback that needs one. The classifier is null if there is none.
std::string lack_of_classifier(const TrainedReadout* classifier, bool accepts_unfit);

}  // namespace boldloop
