#pragma once

#include "console/watch.h"
#include "session/setup/session_plan.h"

namespace boldloop {

// Fills in the overview's checks and headline, from its other fields and the session.
void judge_health(const SessionPlan& plan, const Watch& watch, double now_unix_time_s,
                  pb::Overview& overview);

}  // namespace boldloop
