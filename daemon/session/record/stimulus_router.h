#pragma once

#include <deque>

#include "session/record/run_history.h"

namespace boldloop {

using Runs = std::deque<RunHistory>;

// Decides which run a trigger, marker or display is about. What is about a run whose first volume
// has yet to come waits here. Times are on the session's clock.
class StimulusRouter {
 public:
  // The log that it belongs in; null if it begins a new one.
  [[nodiscard]] const StimulusLog* log_for(const pb::ControlRequest& request, double now_s,
                                           const Runs& runs) const;

  void route(const std::shared_ptr<const Entry>& entry, double now_s, Runs& runs);
  // For the latest of the runs.
  void begin_run(Runs& runs, double first_volume_s);
  void follow_volume(RunHistory& run, double now_s, bool is_fresh);

  // For the run that is yet to begin.
  [[nodiscard]] const StimulusLog& early_log() const { return early_.log; }

 private:
  struct Early {
    StimulusLog log;
    std::vector<std::pair<std::shared_ptr<const Entry>, double>> entries;  // With their times.
    int volumes_since_trigger = 0;
  };

  [[nodiscard]] bool is_claimed_by(const RunHistory& run, const pb::ControlRequest& request,
                                   double heard_s) const;
  [[nodiscard]] bool continues_early_log(const pb::ControlRequest& request) const;
  [[nodiscard]] bool was_early_log_in_time() const;
  void take_tail(const StimulusLog& from, StimulusLog& to) const;
  void hand_over(RunHistory& run);

  Early early_;
  double first_volume_s_ = 0, last_volume_s_ = 0;  // Of the latest run.
};

}  // namespace boldloop
