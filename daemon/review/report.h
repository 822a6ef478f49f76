#pragma once

#include "proto/report.pb.h"
#include "session/record/history.h"

namespace boldloop {

// Of one participant's sessions, in the order of their days. Refuses those of two participants.
pb::SessionReport make_report(const std::vector<History>& days);

}  // namespace boldloop
