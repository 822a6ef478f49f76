#include <hwy/targets.h>
#include <spdlog/spdlog.h>

#include "base/error.h"
#include "base/json.h"
#include "cli/shared/inputs.h"
#include "cli/shared/progress.h"
#include "cli/shared/simulated.h"
#include "proto/report.pb.h"
#include "serve/rehearsal.h"
#include "session/record/tally.h"

namespace boldloop {
namespace {

struct BenchOptions {
  Simulation::Options simulation;
  std::string model, bold;
  std::vector<std::string> events;
  double interval_ms = 100;
  bool json = false;
};

std::string bench_as_text(const pb::BenchReport& report) {
  std::string text =
      fmt::format("{} volumes of {}, one every {:g} ms, with {}\n\n{:<10}{:>10}{:>10}{:>10}\n",
                  report.volumes(), fmt::join(report.size(), "×"), report.interval_ms(),
                  report.instructions(), "stage, ms", "median", "p99", "worst");
  const auto add_row = [&](const std::string& stage) {
    const pb::LatencySummary& ms = report.latency_ms().at(stage);
    text += fmt::format("{:<10}{:>10.3f}{:>10.3f}{:>10.3f}\n", stage, ms.median(), ms.p99(),
                        ms.worst());
  };
  for (const char* stage : kStepNames) add_row(stage);
  add_row("total");
  return text + fmt::format("\nDeadlines missed: {}\n", report.deadlines_missed());
}

void time_run(const BenchOptions& options, const Model& model, const Assignments& user,
              const std::optional<Events>& events, const RunOpener& open) {
  const RunInfo info = open()->info;
  std::map<std::string, std::vector<double>> laps_ms;
  pb::RunSummary summary;
  rehearse({user, model, events}, {open}, 1000 * model.tr_s / options.interval_ms,
           [&](const pb::Feedback& message) {
             if (message.has_summary()) summary = message.summary();
             const pb::Prediction& prediction = message.prediction();
             if (prediction.predicted().empty()) return;
             for (const auto& [stage, ms] : prediction.latency_ms()) laps_ms[stage].push_back(ms);
           });
  if (laps_ms.empty()) {
    throw InputError("{}: no volume was decoded. Give a run that decode can use.", info.name);
  }
  pb::BenchReport report;
  for (const int count : info.grid.size) report.add_size(count);
  const auto targets = hwy::SupportedTargets() & HWY_TARGETS;
  report.set_instructions(hwy::TargetName(targets & -targets));  // The lowest bit is the best.
  report.set_interval_ms(options.interval_ms);
  report.set_volumes(laps_ms.at("total").size());
  report.set_deadlines_missed(summary.deadlines_missed());
  for (const auto& [stage, ms] : laps_ms)
    (*report.mutable_latency_ms())[stage] = summarise_latency(ms);
  print(options.json ? to_json(report) + "\n" : bench_as_text(report));
}

void run_bench(const BenchOptions& options, const Assignments& user) {
  if (options.model.empty()) {
    const Simulation simulation(options.simulation);
    const Model model = train_model(first_runs(simulation, 2), with({}, user), progress_bar());
    time_run(options, model, user, simulation.events(2), [&] { return simulation.open(2); });
    return;
  }
  const DecodingInputs inputs(options.model, options.events, user);
  const auto run = open_run(options.bold, inputs.settings);
  about(options.bold, [&] {
    Decoder(inputs.model, inputs.settings, inputs.events)
        .check_protocol(run->info.grid, run->info.tr_s);
  });
  time_run(options, inputs.model, user, inputs.events,
           [&] { return open_run(options.bold, inputs.settings); });
}

}  // namespace

void add_bench(CLI::App& program) {
  const Command command(program, "bench", "Time each stage of the live loop on this machine",
                        "--size 104x104x72");
  const auto options = std::make_shared<BenchOptions>();
  auto* model =
      command
          ->add_option("--model", options->model, "A model to time (default: a simulated session)")
          ->type_name("MODEL");
  model->needs(command->add_option("--bold", options->bold, "A run for that model")
                   ->type_name("RUN")
                   ->needs(model));
  command->add_option("--events", options->events, "That run's schedule")
      ->type_name("FILE")
      ->needs(model);
  add_simulation_options(command, options->simulation);
  command->add_option("--interval-ms", options->interval_ms, "Time between volumes")
      ->capture_default_str()
      ->check(number_from(0.1, 30'000));
  command->add_flag("--json", options->json, "Print the figures as JSON");
  command.on_run([options](const Assignments& user) { run_bench(*options, user); });
}

}  // namespace boldloop
