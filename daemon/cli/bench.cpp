#include <spdlog/spdlog.h>

#include "base/error.h"
#include "base/json.h"
#include "cli/shared/progress.h"
#include "cli/shared/simulated.h"
#include "library/inputs.h"
#include "review/pages/pages.h"
#include "serve/bench.h"

namespace boldloop {
namespace {

struct BenchOptions {
  Simulation::Options simulation;
  BenchPlan plan;
  std::string model, bold;
  std::vector<std::string> events;
  Path output;
  bool json = false;
};

std::string bench_as_text(const pb::BenchReport& report) {
  std::string text = fmt::format("{}\n\n{:<10}{:>10}{:>10}{:>10}{:>10}\n", describe(report),
                                 "stage, ms", "median", "p99", "worst", "jitter");
  const auto add_row = [&](const std::string& stage) {
    const pb::LatencySummary& ms = report.latency_ms().at(stage);
    text += fmt::format("{:<10}{:>10.3f}{:>10.3f}{:>10.3f}{:>10.3f}\n", stage, ms.median(),
                        ms.p99(), ms.worst(), report.jitter_ms().at(stage));
  };
  for (const char* stage : kStepNames) add_row(stage);
  for (const char* clock : {"total", "outside"}) add_row(clock);
  return text +
         fmt::format(
             "\n\"outside\" runs from the scanner's sending to the stimulus program's receiving.\n"
             "Deadlines missed, at the run's own TR: {}\nShortest TR that it could hold: {:.1f} ms "
             "({:.2f} ms for each volume, back to back)\n",
             report.deadlines_missed(), report.shortest_tr_ms(), report.back_to_back_ms());
}

std::string describe_model(const BenchOptions& options, const Model& model) {
  const std::string name = options.model.empty() ? "Trained on two simulated runs"
                                                 : Path(options.model).filename().string();
  if (model.readouts.empty()) return name + ": no classifier";
  const TrainedReadout& trained = model.readouts.front();
  return fmt::format(
      "{}: {} kernel, {}, {} voxels; motion correction {}, smoothing {:g} mm", name,
      trained.weights.is_rbf() ? "RBF" : "linear",
      model.classes.empty() ? "regression" : fmt::format("{} classes", model.classes.size()),
      trained.voxels.size(), model.settings.preprocess.motion ? "on" : "off",
      model.settings.preprocess.fwhm_mm);
}

void time_run(const BenchOptions& options, const Model& model, const Assignments& user,
              const std::optional<Events>& events, const RunOpener& open) {
  pb::BenchReport report = time_live_loop({user, model, events}, open, options.plan);
  report.set_run(options.bold.empty()
                     ? "Simulated"
                     : (Path(options.bold) / "").parent_path().filename().string());
  report.set_model(describe_model(options, model));
  if (!options.output.empty()) write_page(bench_page(report), options.output);
  print(options.json ? to_json(report) + "\n" : bench_as_text(report));
}

void run_bench(const BenchOptions& options, const Assignments& user) {
  spdlog::set_level(spdlog::level::err);  // The daemon's log would bury the table.
  if (!options.output.empty()) {
    protect_files(options.output, {options.model});
    protect_files(options.output, options.events);
    protect_scan(options.output);
    static_cast<void>(AtomicFile(options.output));  // A bad path fails now, not after the work.
  }
  if (options.model.empty()) {
    const Simulation simulation(options.simulation);
    const Model model = train_model(first_runs(simulation, 2), with({}, user), progress_bar());
    time_run(options, model, user, simulation.events(2), [&] { return simulation.open(2); });
    return;
  }
  const DecodingInputs inputs(options.model, options.events, user, options.bold);
  static_cast<void>(inputs.make_decoder());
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
  model->excludes("--size", "--seed");
  command->add_option("--interval-ms", options->plan.interval_ms, "Time between volumes")
      ->capture_default_str()
      ->check(number_from(0.1, 30'000));
  command->add_option("--source", options->plan.source_url, "How volumes travel, as for serve")
      ->type_name("URL")
      ->capture_default_str();
  command->add_option("--sink", options->plan.sink_url, "How results do: zmq, zmq+json, tcp or udp")
      ->type_name("URL")
      ->check([](const std::string& url) {
        const bool is_heard =
            url.starts_with("zmq") || url.starts_with("tcp:") || url.starts_with("udp:");
        return is_heard ? ""
                        : "bench cannot listen to " + url +
                              ". Give a zmq, zmq+json, tcp or udp address.";
      })
      ->capture_default_str();
  command->add_option("-o,--output", options->output, "A page with the plots")->type_name("FILE");
  command->add_flag("--json", options->json, "Print the figures as JSON");
  command.on_run([options](const Assignments& user) { run_bench(*options, user); });
}

}  // namespace boldloop
