#pragma once

#include <vector>

#include "proto/feedback.pb.h"

namespace boldloop {

// Adds a run's predictions up into its summary.
class RunTally {
 public:
  RunTally(int run, const std::string& run_id, double tr_s);

  void add(const pb::Prediction& prediction);
  [[nodiscard]] pb::RunSummary summary() const;

 private:
  pb::RunSummary counts_;
  double deadline_ms_;
  int correct_count_ = 0;
  std::vector<double> latencies_ms_;
};

pb::LatencySummary summarise_latency(const std::vector<double>& latencies_ms);

// One line for people.
std::string describe(const pb::RunSummary& summary);

}  // namespace boldloop
