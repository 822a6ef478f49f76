#pragma once

#include <vector>

#include "base/statistics.h"
#include "proto/feedback.pb.h"

namespace boldloop {

// Adds a run's predictions up into its summary.
class RunTally {
 public:
  explicit RunTally(double tr_s = 0) : deadline_ms_(1000 * tr_s) {}

  void add(const pb::Prediction& prediction);
  [[nodiscard]] pb::RunSummary summary() const;
  [[nodiscard]] bool has_signal() const { return signal_count_ > 0; }
  [[nodiscard]] bool has_feedback() const { return feedback_count_ > 0; }
  // Keeps the summary, and frees what it was made from.
  void settle(pb::RunSummary summary);

 private:
  pb::RunSummary counts_;
  double deadline_ms_;
  int correct_count_ = 0, feedback_count_ = 0, signal_count_ = 0;
  double feedback_sum_ = 0;
  PairedSums estimates_;
  std::vector<double> latencies_ms_;
};

// Whether it went through the whole pipeline, and so counts in the latency.
bool is_timed(const pb::Prediction& prediction);

pb::LatencySummary summarise_latency(const std::vector<double>& latencies_ms);

// One line for people. The second names the run and its outcome too.
std::string describe(const pb::RunSummary& summary);
std::string describe_run(const pb::RunSummary& summary);

}  // namespace boldloop
