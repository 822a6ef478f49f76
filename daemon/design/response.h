#pragma once

#include "design/events.h"

namespace boldloop {

// The BOLD response to a block, by SPM's double-gamma model. It settles at 1 in a long block.
double block_response(const Event& block, double time_s);

}  // namespace boldloop
