#pragma once

#include "session/record/history.h"

namespace boldloop {

// Adds a session to the BIDS data set at `root`, and returns its folder there. Results and models
// go under derivatives/boldloop. It refuses to replace a session that is there already.
Path export_session(const History& history, const Path& root);

}  // namespace boldloop
