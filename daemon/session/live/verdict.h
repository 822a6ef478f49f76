#pragma once

#include "session/live/pace.h"
#include "session/record/run_history.h"

namespace boldloop {

// Why a run that has ended does not count, to follow "run 3"; empty if it does.
std::string find_flaw(const RunHistory& run, const PaceWatch& pace);

// Whether a marker has begun a block among its volumes so far.
bool has_marked_block(const RunHistory& run);

// Not so where a model only decodes, with no plan, target or schedule.
bool owes_feedback(const RunHistory& run);

// By how much the stimulus program began before the scan, if that has shifted its cues against the
// run's events; otherwise 0.
double cue_lead_s(const RunHistory& run);

// How many more triggers there have been than its volumes and dummy scans make.
int trigger_surplus(const RunHistory& run);

// From when its triggers say that a volume was whole until the promptest one came.
double export_delay_s(const RunHistory& run);

}  // namespace boldloop
