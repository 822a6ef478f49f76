#pragma once

#include "proto/report.pb.h"
#include "review/run_setup.h"

namespace boldloop {

// Scores come from decoding the run again as `frozen` was decoded, unless that is null.
pb::RunReport run_figures(const RunSetup& setup, const RunSetup* frozen);

}  // namespace boldloop
