#pragma once

#include "session/record/history.h"

namespace boldloop {

// Adds a session to the BIDS data set at `root`, and returns its folder there. Results and models
// go under derivatives/boldloop. It refuses to replace a session that is there already. It leaves
// out runs that were excluded, or whose head nothing shows to be the participant's.
Path export_session(const History& history, const Path& root);

// The same for all that export_session() leaves out, and for the volumes that no run took.
Path export_set_aside(const History& history, const Path& root);

}  // namespace boldloop
