#pragma once

#include "proto/report.pb.h"
#include "session/record/history.h"

namespace boldloop {

// Of one participant's sessions, in any order. Refuses those of two participants.
pb::SessionReport make_report(std::vector<History> days);

// One HTML file that needs no network.
std::string report_page(const pb::SessionReport& report);

}  // namespace boldloop
