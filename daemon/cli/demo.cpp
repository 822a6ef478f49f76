#include <spdlog/spdlog.h>

#include "base/error.h"
#include "cli/shared/simulated.h"
#include "library/inputs.h"
#include "review/pages/pages.h"
#include "review/report.h"
#include "serve/rehearsal.h"
#include "session/record/tally.h"

namespace boldloop {
namespace {

constexpr int kDemoTrainingRuns = Simulation::kRunCount / 2;

struct DemoOptions {
  std::string folder;
  Simulation::Options simulation;
  double speed = 40;
};

void print_prediction(const pb::Prediction& prediction) {
  const std::string& predicted = prediction.predicted();
  const std::string& label = prediction.label();
  if (prediction.volume() == 0)
    print(fmt::format("\nRun {}, feedback\nvolume  truth   predicted  feedback     latency\n",
                      prediction.run()));
  const std::string_view verdict = predicted == label ? "right" : "WRONG";
  const std::string other = status_of(prediction) == Status::kArtifact ? "withheld" : "";
  print(fmt::format(
      "{:>6}  {:<6}  {:<9}  {:>8}  {:>7.2f} ms  {}\n", prediction.volume(),
      label.empty() ? "rest" : label, predicted.empty() ? prediction.status() : predicted,
      prediction.has_feedback() ? fmt::format("{:.2f}", prediction.feedback()) : other,
      prediction.latency_ms().at("total"), label.empty() ? "" : verdict));
}

// Writes the events and the config, as an operator would, and returns the config.
Path write_demo_study(const Path& folder, const Simulation& simulation) {
  std::string config = "[session]\nfolder = \"session\"\nparticipant = \"simulated\"\n";
  for (int run = 0; run < Simulation::kRunCount; ++run) {
    const std::string events = fmt::format("run-{}_events.tsv", run + 1);
    write_file(folder / events, to_tsv(simulation.events(run)));
    config += fmt::format(
        "\n[[session.runs]]\ntype = \"{}\"\nevents = \"{}\"\n",
        name_of(run < kDemoTrainingRuns ? RunType::kTraining : RunType::kFeedback), events);
  }
  write_file(folder / "study.toml", config);
  return folder / "study.toml";
}

Path make_demo_folder(const std::string& wanted) {
  std::string name =
      wanted.empty() ? (std::filesystem::temp_directory_path() / "boldloop-demo-XXXXXX").string()
                     : wanted;
  std::error_code error;
  if (wanted.empty() ? mkdtemp(name.data()) == nullptr
                     : !std::filesystem::create_directories(name, error))
    throw InputError("{}: exists already or cannot be made. Give -o a new folder.", name);
  return name;
}

void run_demo(const DemoOptions& options, Assignments user) {
  const Path folder = make_demo_folder(options.folder);
  const auto remove = [](const Path* path) {
    std::error_code ignored;
    remove_all(*path, ignored);
  };
  const std::unique_ptr<const Path, decltype(remove)> temporary(options.folder.empty() ? &folder
                                                                                       : nullptr);
  const Simulation simulation(options.simulation);
  // A real study's config may be given, but its participant, folder and files are not the demo's.
  std::erase_if(user, [](const auto& each) {
    const std::string& key = each.first;
    return key.starts_with("trial.") || key.starts_with("events.") ||
           (key.starts_with("session.") && !key.starts_with("session.console"));
  });
  user.merge(read_config(write_demo_study(folder, simulation)));
  print(
      fmt::format("A simulated session of four visual categories, live over ZeroMQ: {} runs to "
                  "train on, then {} with feedback.\n\n",
                  kDemoTrainingRuns, Simulation::kRunCount - kDemoTrainingRuns));
  std::string summaries;
  RunTally overall(Simulation::kTrSeconds);
  Rehearsal rehearsal;
  for (const RunOpener& open : first_runs(simulation, Simulation::kRunCount).runs)
    rehearsal.scans.push_back({open, options.speed});
  rehearsal.on_message = [&](const pb::Feedback& message) {
    const pb::RunSummary& summary = message.summary();
    if (run_type_named(message.prediction().run_type()) == RunType::kFeedback) {
      print_prediction(message.prediction());
      overall.add(message.prediction());
    }
    if (run_type_named(summary.run_type()) == RunType::kTraining)
      print(
          fmt::format("Run {}, training: {} volumes recorded\n", summary.run(), summary.volumes()));
    if (run_type_named(summary.run_type()) == RunType::kFeedback)
      summaries += fmt::format("Run {}: accuracy {:.3f}, median latency {:.2f} ms\n", summary.run(),
                               summary.accuracy(), summary.latency_ms().median());
    if (message.has_notice())
      print(fmt::format("{}: {}\n", message.notice().status(), message.notice().detail()));
    if (message.has_model())
      print(fmt::format("Trained in {:.1f} s. Cross-validated accuracy {:.3f}\n",
                        message.model().training_s(), message.model().accuracy()));
  };
  rehearsal.on_ready = [](const std::string& url) {
    print(fmt::format("Watch it at {}; --speed 1 gives a scanner's pace.\n\n", url));
  };
  rehearsal.run({user, read_mask});
  print(fmt::format("\nSummary (chance is 0.25)\n{}All: {}\n", summaries,
                    describe(overall.summary())));
  if (options.folder.empty()) return;
  write_page(session_page(make_report({History::read(folder / "session")})),
             folder / "report.html");
  print(fmt::format("The config, the session and its report are in {}\n", folder.string()));
}

}  // namespace

void add_demo(CLI::App& program) {
  const Command command(program, "demo", "Run a whole simulated session", "--speed 10");
  const auto options = std::make_shared<DemoOptions>();
  command->add_option("--speed", options->speed, "Times real time")
      ->capture_default_str()
      ->check(number_from(0.1, 1e6));
  command
      ->add_option("-o,--output", options->folder,
                   "Keep the config, the session and its report here")
      ->type_name("DIR");
  add_simulation_options(command, options->simulation);
  command.on_run([options](const Assignments& user) {
    spdlog::set_level(spdlog::level::err);  // The table says what the daemon's log would.
    run_demo(*options, user);
  });
}

}  // namespace boldloop
