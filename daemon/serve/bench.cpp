#include "serve/bench.h"

#include <hwy/targets.h>
#include <sys/utsname.h>

#include <format>
#include <fstream>
#include <thread>

#include "base/error.h"
#include "base/text.h"
#include "session/record/tally.h"

namespace boldloop {
namespace {

std::string describe_machine() {
  utsname system{};
  uname(&system);
  std::string processor = system.machine;
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with("model name")) processor = trim(line.substr(line.find(':') + 1));
  }
  return fmt::format("{}: {}, {}, {} {}", system.nodename, processor,
                     counted(std::thread::hardware_concurrency(), "thread"), system.sysname,
                     system.release);
}

struct Heard {
  pb::Prediction prediction;
  Clock::time_point time;
};

void summarise_volumes(pb::BenchReport& report) {
  std::map<std::string, std::vector<double>> laps_ms;
  for (const auto& volume : report.each()) {
    for (const auto& [stage, ms] : volume.latency_ms()) laps_ms[stage].push_back(ms);
  }
  report.set_volumes(report.each_size());
  for (const auto& [stage, all_ms] : laps_ms) {
    (*report.mutable_latency_ms())[stage] = summarise_latency(all_ms);
    const auto ms = Eigen::ArrayXd::Map(all_ms.data(), std::ssize(all_ms));
    (*report.mutable_jitter_ms())[stage] = std::sqrt((ms - ms.mean()).square().mean());
  }
  report.set_shortest_tr_ms(
      std::max(report.back_to_back_ms(), report.latency_ms().at("outside").worst()));
}

}  // namespace

pb::BenchReport time_live_loop(Study study, const RunOpener& open, const BenchPlan& plan) {
  const RunInfo info = open()->info;
  std::vector<Clock::time_point> sent;  // Of both runs.
  std::vector<Heard> heard;
  Rehearsal rehearsal;
  rehearsal.scans = {{open, 1000 * info.tr_s / plan.interval_ms}, {open, 0}};
  rehearsal.source_url = plan.source_url;
  rehearsal.sink_url = plan.sink_url;
  rehearsal.on_send = [&](int, Clock::time_point time) { sent.push_back(time); };
  rehearsal.on_message = [&](const pb::Feedback& message) {
    const auto now = Clock::now();
    if (is_timed(message.prediction())) heard.push_back({message.prediction(), now});
  };
  rehearsal.run(std::move(study));

  pb::BenchReport report;
  for (const auto& [prediction, time] : heard) {
    if (prediction.run() != 1) continue;
    auto& volume = *report.add_each();
    volume.set_volume(prediction.volume());
    *volume.mutable_latency_ms() = prediction.latency_ms();
    const double outside_ms = to_ms(time - sent.at(prediction.volume()));
    (*volume.mutable_latency_ms())["outside"] = outside_ms;
    if (outside_ms > 1000 * info.tr_s) report.set_deadlines_missed(report.deadlines_missed() + 1);
  }
  const auto burst = std::span(heard).subspan(report.each_size());
  if (report.each().empty() || burst.size() < 2)
    throw InputError("{}: too few volumes were decoded. Give a run that decode can use.",
                     info.name);
  report.set_back_to_back_ms(
      to_ms(burst.back().time - burst.front().time) /
      (burst.back().prediction.volume() - burst.front().prediction.volume()));
  for (const int count : info.grid.size) report.add_size(count);
  const auto targets = hwy::SupportedTargets() & HWY_TARGETS;
  report.set_instructions(hwy::TargetName(targets & -targets));  // The lowest bit is the best.
  report.set_machine(describe_machine());
  report.set_date(std::format("{:%F %R} UTC", std::chrono::system_clock::now()));
  report.set_interval_ms(plan.interval_ms);
  report.set_source(plan.source_url.substr(0, plan.source_url.find(':')));
  report.set_sink(plan.sink_url.substr(0, plan.sink_url.find(':')));
  summarise_volumes(report);
  return report;
}

}  // namespace boldloop
