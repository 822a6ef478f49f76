#pragma once

#include "proto/report.pb.h"
#include "review/methods.h"

namespace boldloop {

// The CRED-nf items that software can answer. The report has its runs and phases already.
void fill_checklist(const History& last_day, const Methods& methods, pb::SessionReport& report);

}  // namespace boldloop
