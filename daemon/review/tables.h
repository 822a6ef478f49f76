#pragma once

#include "session/record/history.h"

namespace boldloop {

// TSV files with a row for each of a run's volumes. They leave out what blinding forbids.
std::string predictions_table(const History& history, const RunHistory& run);
std::string motion_table(const History& history, const RunHistory& run);
std::string latency_table(const RunHistory& run);

}  // namespace boldloop
