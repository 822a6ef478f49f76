#pragma once

#include "proto/report.pb.h"
#include "session/record/history.h"

namespace boldloop {

// Of one participant's sessions, in any order. Refuses those of two participants.
pb::SessionReport make_report(std::vector<History> days);

}  // namespace boldloop
