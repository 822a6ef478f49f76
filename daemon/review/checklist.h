#pragma once

#include "proto/report.pb.h"
#include "session/record/history.h"

namespace boldloop {

// Adds the methods paragraph, and the CRED-nf items (Ros et al. 2020) that software can answer,
// from this day's settings and the report's figures.
void fill_checklist(const History& day, pb::SessionReport& report);

}  // namespace boldloop
