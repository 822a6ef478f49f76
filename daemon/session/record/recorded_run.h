#pragma once

#include "session/record/run_history.h"
#include "volume/run.h"

namespace boldloop {

// A run's volumes up to any stop, from the journal. Those that did not fit the run are missing.
// The opener holds all that it needs, so another thread may use it.
RunOpener recorded_run(const RunHistory& run);

}  // namespace boldloop
