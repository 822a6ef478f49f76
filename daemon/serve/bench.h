#pragma once

#include "proto/report.pb.h"
#include "serve/rehearsal.h"

namespace boldloop {

struct BenchPlan {
  double interval_ms = 250;  // Long enough for the caches to cool, and the processor to doze.
  std::string source_url{Rehearsal::kAnyPort}, sink_url{Rehearsal::kAnyPort};
};

// Plays the run at that pace to a daemon with the study's model, and then again without a pause.
pb::BenchReport time_live_loop(Study study, const RunOpener& open, const BenchPlan& plan);

}  // namespace boldloop
