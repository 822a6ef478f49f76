// Where a session stands in its plan. Places count from 1.
#pragma once

#include <optional>
#include <set>

#include "session/record/stimulus_router.h"

namespace boldloop {

// Those that have been scanned, or are being scanned, and need not be again.
std::set<int> done_places(const Runs& runs);

// Those that the operator wants scanned again.
std::set<int> owed_places(const Runs& runs);

// Unless the operator chooses another. It may lie past the plan's end.
int next_place(const Runs& runs);

}  // namespace boldloop
