#include "console/metrics.h"

#include <fmt/core.h>

#include "base/text.h"

namespace boldloop {

// Every label is a word of boldloop's own, so none needs escaping.
std::string as_metrics(const Watch::Totals& totals, const pb::Overview& overview) {
  std::string text, name;
  const auto begin = [&](std::string_view metric, std::string_view type, std::string_view help) {
    name = fmt::format("boldloop_{}", metric);
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  };
  const auto add = [&](std::string_view rest, auto value) {
    text += fmt::format("{}{} {}\n", name, rest, value);
  };
  const auto label = [](std::string_view key, std::string_view value) {
    return fmt::format(R"({{{}="{}"}})", key, value);
  };

  begin("volumes_total", "counter", "Volumes answered, by status.");
  for (const auto& [status, count] : totals.volumes) add(label("status", status), count);
  begin("deadlines_missed_total", "counter", "Volumes answered over a TR after they arrived.");
  add("", totals.deadlines_missed);
  begin("notices_total", "counter", "Notices, by status.");
  for (const auto& [status, count] : totals.notices) add(label("status", status), count);
  begin("latency_seconds", "summary",
        "From arrival to publication, by stage. Quantiles are of the latest run.");
  for (const auto& [stage, sum_ms] : totals.latency_ms) {
    if (overview.latency_ms().contains(stage)) {
      const pb::LatencySummary& ms = overview.latency_ms().at(stage);
      for (const auto& [quantile, value] :
           {std::pair(0.5, ms.median()), std::pair(0.99, ms.p99()), std::pair(1.0, ms.worst())})
        add(fmt::format(R"({{stage="{}",quantile="{}"}})", stage, quantile), value / 1000);
    }
    add("_sum" + label("stage", stage), sum_ms / 1000);
    add("_count" + label("stage", stage), totals.timed_count);
  }
  begin("run", "gauge", "The latest run's number.");
  add("", overview.status().run().run());
  begin("health", "gauge", "0 idle, 1 well, 2 warning, 3 alarm.");
  for (const pb::Check& check : overview.checks())
    add(label("subject", fold_case(check.subject())), static_cast<int>(check.level()));
  begin("clients", "gauge", "Connected stimulus programs and pages.");
  unsigned programs = 0;
  for (const auto& [url, count] : overview.status().clients()) programs += count;
  add(label("kind", "stimulus"), programs);
  add(label("kind", "participant"), overview.participant_pages());
  add(label("kind", "operator"), overview.operator_pages());
  return text;
}

}  // namespace boldloop
