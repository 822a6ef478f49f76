#include "session/record/tally.h"

#include <fmt/ranges.h>

#include <map>

#include "base/statistics.h"
#include "session/words.h"

namespace boldloop {

bool is_timed(const pb::Prediction& prediction) {
  return !prediction.motion().empty() && status_of(prediction) != Status::kWarmup;
}

void RunTally::settle(pb::RunSummary summary) {
  counts_ = std::move(summary);
  latencies_ms_ = std::vector<double>();
}

void RunTally::add(const pb::Prediction& prediction) {
  counts_.set_volumes(counts_.volumes() + 1);
  ++(*counts_.mutable_statuses())[prediction.status()];
  const double total_ms =
      prediction.latency_ms().contains("total") ? prediction.latency_ms().at("total") : 0;
  if (is_timed(prediction)) latencies_ms_.push_back(total_ms);
  feedback_count_ += prediction.has_feedback() ? 1 : 0;
  signal_count_ += prediction.has_signal() ? 1 : 0;
  feedback_sum_ += prediction.feedback();
  if (total_ms > deadline_ms_) counts_.set_deadlines_missed(counts_.deadlines_missed() + 1);
  if (prediction.has_value() && prediction.has_label_value())
    estimates_.add(prediction.label_value(), prediction.value());
  if (prediction.label().empty() || status_of(prediction) == Status::kDiscarded ||
      status_of(prediction) == Status::kStopped)
    return;
  counts_.set_labelled(counts_.labelled() + 1);
  if (prediction.predicted() == prediction.label()) ++correct_count_;
}

pb::RunSummary RunTally::summary() const {
  pb::RunSummary summary = counts_;
  if (!summary.has_latency_ms()) *summary.mutable_latency_ms() = summarise_latency(latencies_ms_);
  if (feedback_count_ > 0) summary.set_mean_feedback(feedback_sum_ / feedback_count_);
  if (summary.labelled() > 0) summary.set_accuracy(1.0 * correct_count_ / summary.labelled());
  if (estimates_.has_correlation()) {
    summary.set_correlation(estimates_.correlation());
    summary.set_error(estimates_.root_mean_square_difference());
  }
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
  std::string accuracy =
      summary.has_accuracy()
          ? fmt::format("; accuracy {:.3f} in {} labelled", summary.accuracy(), summary.labelled())
          : "";
  if (summary.has_correlation())
    accuracy =
        fmt::format("; correlation {:.3f}, error {:.3g}", summary.correlation(), summary.error());
  const std::string feedback = summary.has_mean_feedback()
                                   ? fmt::format("; mean feedback {:.2f}", summary.mean_feedback())
                                   : "";
  const std::string display = summary.has_acquisition_to_display_ms()
                                  ? fmt::format("; acquisition to display median {:.0f} ms",
                                                summary.acquisition_to_display_ms().median())
                                  : "";
  const pb::LatencySummary& ms = summary.latency_ms();
  return fmt::format(
      "{} volumes ({}){}{}; latency median {:.2f} ms, p99 {:.2f}, worst {:.2f}; {} deadlines "
      "missed{}",
      summary.volumes(), fmt::join(statuses, ", "), accuracy, feedback, ms.median(), ms.p99(),
      ms.worst(), summary.deadlines_missed(), display);
}

std::string describe_run(const pb::RunSummary& summary) {
  const std::string planned =
      summary.planned_run() > 0 ? fmt::format("planned run {}, ", summary.planned_run()) : "";
  return fmt::format("Run {} ({}{}, {}): {}", summary.run(), planned, summary.run_type(),
                     summary.outcome(), describe(summary));
}

}  // namespace boldloop
