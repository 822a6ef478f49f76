#pragma once

#include "design/events.h"

namespace boldloop {

// The BOLD response to a block, by SPM's double-gamma model. It settles at 1 in a long block.
double block_response(const Event& block, double time_s);

// The same by the model and shift that the settings name. An event with no duration is a brief one.
double modelled_response(const Event& event, double time_s, const decltype(Settings::glm)& glm);

}  // namespace boldloop
