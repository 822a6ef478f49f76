#include <fmt/ranges.h>

#include "preprocess/stopwatch.h"
#include "review/pages/pages.h"

namespace boldloop {

std::string describe(const pb::BenchReport& report) {
  return fmt::format("{} volumes of {}, one every {:g} ms, in by {} and out by {}, with {}",
                     report.volumes(), fmt::join(report.size(), "×"), report.interval_ms(),
                     report.source(), report.sink(), report.instructions());
}

pb::Page bench_page(const pb::BenchReport& report) {
  pb::Page page;
  page.set_title("Latency of the live loop");
  page.set_note(describe(report) + ".");
  add_facts({{"Computer", report.machine()},
             {"Date", report.date()},
             {"Run", report.run()},
             {"Model", report.model()}},
            page);
  Figure trace(page,
               fmt::format("It could hold a TR of {:.1f} ms, and missed {} deadlines",
                           report.shortest_tr_ms(), report.deadlines_missed()),
               "The total is the daemon's own figure. The outside clock runs from the scanner's "
               "sending to the stimulus program's receiving.");
  trace.begin_table("volumes",
                    {{"volume", "Volume", 0}, {"clock", "Clock"}, {"latency_ms", "Latency, ms", 3}},
                    "Every volume");
  for (const auto& volume : report.each()) {
    for (const char* clock : {"total", "outside"})
      trace.add_row({volume.volume(), clock, volume.latency_ms().at(clock)});
  }
  trace.add_chart({"trace", "volume", "latency_ms", "clock"});

  Figure stages(page, "Stages", "Jitter is the standard deviation.");
  stages.begin_table("stages", {{"stage", "Stage"},
                                {"median_ms", "Median, ms", 3},
                                {"p99_ms", "p99, ms", 3},
                                {"worst_ms", "Worst, ms", 3},
                                {"jitter_ms", "Jitter, ms", 3}});
  const auto add_stage = [&](const char* stage) {
    const pb::LatencySummary& ms = report.latency_ms().at(stage);
    stages.add_row({stage, ms.median(), ms.p99(), ms.worst(), report.jitter_ms().at(stage)});
  };
  std::ranges::for_each(kStepNames, add_stage);
  for (const char* clock : {"total", "outside"}) add_stage(clock);
  stages.add_chart({"bars", "stage", "median_ms"});
  return page;
}

}  // namespace boldloop
