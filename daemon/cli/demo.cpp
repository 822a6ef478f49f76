#include <spdlog/spdlog.h>

#include "cli/shared/model_report.h"
#include "cli/shared/progress.h"
#include "cli/shared/simulated.h"
#include "serve/rehearsal.h"
#include "session/tally.h"

namespace boldloop {
namespace {

struct DemoOptions {
  Simulation::Options simulation;
  double speed = 40;
};

void print_prediction(const pb::Prediction& prediction) {
  const std::string& predicted = prediction.predicted();
  const std::string& label = prediction.label();
  const bool has_result = !predicted.empty();
  const std::string_view verdict = predicted == label ? "right" : "WRONG";
  print(
      fmt::format("{:>6}  {:<6}  {:<9}  {:>11}  {:>7.2f} ms  {}\n", prediction.volume(),
                  label.empty() ? "rest" : label, has_result ? predicted : prediction.status(),
                  has_result ? fmt::format("{:.2f}", prediction.probabilities().at(predicted)) : "",
                  prediction.latency_ms().at("total"), label.empty() ? "" : verdict));
}

void run_demo(const DemoOptions& options, const Settings& settings) {
  constexpr int kTrainingRuns = Simulation::kRunCount / 2;
  print(
      fmt::format("Simulating {} runs of four visual categories, and training on the first {}.\n\n",
                  Simulation::kRunCount, kTrainingRuns));
  const Simulation simulation(options.simulation);
  const Model model = train_with_progress(first_runs(simulation, kTrainingRuns), settings);
  print(model_as_text(model));

  std::string summaries;
  RunTally overall(0, "", model.tr_s);
  for (int run = kTrainingRuns; run < Simulation::kRunCount; ++run) {
    print(fmt::format(
        "\nRun {}, live over ZeroMQ\nvolume  truth   predicted  probability     latency\n",
        run + 1));
    const pb::RunSummary summary =
        rehearse(model, settings, Simulation::events(run), *simulation.open(run), options.speed,
                 [&](const pb::Prediction& prediction) {
                   print_prediction(prediction);
                   overall.add(prediction);
                 });
    summaries += fmt::format("Run {}: accuracy {:.3f}, median latency {:.2f} ms\n", run + 1,
                             summary.accuracy(), summary.latency_ms().median());
  }
  print(fmt::format("\nSummary (chance is 0.25)\n{}All: {}\n", summaries,
                    describe(overall.summary())));
}

}  // namespace

void add_demo(CLI::App& program) {
  const Command command(program, "demo", "Show the whole loop on a simulated session",
                        "--speed 10");
  const auto options = std::make_shared<DemoOptions>();
  command->add_option("--speed", options->speed, "Times real time")
      ->capture_default_str()
      ->check(number_from(0.1, 1e6));
  add_simulation_options(command, options->simulation);
  command.on_run([options](const Assignments& user) {
    spdlog::set_level(spdlog::level::warn);  // The table says what the daemon's log would.
    run_demo(*options, with({}, user));
  });
}

}  // namespace boldloop
