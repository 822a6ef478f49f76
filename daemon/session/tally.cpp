#include "session/tally.h"

#include <fmt/ranges.h>

#include <map>

#include "base/statistics.h"
#include "preprocess/status.h"

namespace boldloop {

RunTally::RunTally(int run, const std::string& run_id, double tr_s) : deadline_ms_(1000 * tr_s) {
  counts_.set_run(run);
  counts_.set_run_id(run_id);
}

void RunTally::add(const pb::Prediction& prediction) {
  counts_.set_volumes(counts_.volumes() + 1);
  ++(*counts_.mutable_statuses())[prediction.status()];
  const double total_ms = prediction.latency_ms().at("total");
  if (!prediction.predicted().empty()) latencies_ms_.push_back(total_ms);
  if (total_ms > deadline_ms_) counts_.set_deadlines_missed(counts_.deadlines_missed() + 1);
  if (prediction.label().empty() || prediction.status() == name_of(Status::kDiscarded)) return;
  counts_.set_labelled(counts_.labelled() + 1);
  if (prediction.predicted() == prediction.label()) ++correct_count_;
}

pb::RunSummary RunTally::summary() const {
  pb::RunSummary summary = counts_;
  *summary.mutable_latency_ms() = summarise_latency(latencies_ms_);
  if (summary.labelled() > 0) summary.set_accuracy(1.0 * correct_count_ / summary.labelled());
  return summary;
}

pb::LatencySummary summarise_latency(const std::vector<double>& latencies_ms) {
  pb::LatencySummary summary;
  summary.set_median(quantile(latencies_ms, 0.5));
  summary.set_p99(quantile(latencies_ms, 0.99));
  summary.set_worst(quantile(latencies_ms, 1));
  return summary;
}

std::string describe(const pb::RunSummary& summary) {
  std::vector<std::string> statuses;
  for (const auto& [status, count] :
       std::map<std::string, unsigned>(summary.statuses().begin(), summary.statuses().end())) {
    statuses.push_back(fmt::format("{} {}", count, status));
  }
  const std::string accuracy =
      summary.has_accuracy()
          ? fmt::format("; accuracy {:.3f} in {} labelled", summary.accuracy(), summary.labelled())
          : "";
  const pb::LatencySummary& ms = summary.latency_ms();
  return fmt::format(
      "{} volumes ({}){}; latency median {:.2f} ms, p99 {:.2f}, worst {:.2f}; {} deadlines missed",
      summary.volumes(), fmt::join(statuses, ", "), accuracy, ms.median(), ms.p99(), ms.worst(),
      summary.deadlines_missed());
}

}  // namespace boldloop
