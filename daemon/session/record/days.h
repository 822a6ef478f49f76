#pragma once

#include "session/record/history.h"

namespace boldloop {

// Reads sessions, and sorts them by participant and day. A later day that was given the wrong
// session.previous, and so has the number of another, is renumbered by when it began.
std::vector<History> read_days(const std::vector<Path>& folders);

}  // namespace boldloop
