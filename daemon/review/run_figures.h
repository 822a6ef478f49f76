#pragma once

#include "proto/report.pb.h"
#include "session/record/history.h"

namespace boldloop {

// Whether the participant was asked to regulate.
inline bool is_scored(const RunHistory& run) {
  return run.type() == RunType::kFeedback || run.type() == RunType::kTransfer;
}

// Scores come from decoding the run again with the frozen model, if there is one, and with the
// first day's kind of feedback.
pb::RunReport run_figures(const History& day, const RunHistory& run, const History& first_day,
                          const std::shared_ptr<const Model>& frozen, Blind blind);

}  // namespace boldloop
