#include "serve/replay.h"

#include <spdlog/spdlog.h>

#include "base/error.h"
#include "cli/command.h"
#include "library/inputs.h"
#include "serve/forward.h"

namespace boldloop {
namespace {

struct ReplayArguments {
  std::string bold, from, url;
  ReplayOptions replay;
};

void run_replay(const ReplayArguments& options, const Settings& settings) {
  if (!options.from.empty()) {
    forward(options.from, options.url, settings);
    return;
  }
  if (options.bold.empty()) throw InputError("there is nothing to send. Give --bold or --from.");
  if (!options.replay.faults.empty() && !options.url.starts_with("folder:"))
    throw InputError("--faults is for a folder. Give --to folder:DIR.");
  // Damage should show now, and not as a run that breaks off.
  const auto trial = open_run(options.bold, settings);
  for (int i = 0; i < trial->info.volume_count; ++i) trial->next();

  const auto run = open_run(options.bold, settings);
  spdlog::info("sending {} volumes, TR {:g} s, to {}", run->info.volume_count, run->info.tr_s,
               options.url);
  about(options.bold, [&] { replay(*run, options.url, options.replay); });
  spdlog::info("sent all {} volumes", run->info.volume_count);
}

}  // namespace

void add_replay(CLI::App& program) {
  const Command command(program, "replay", "Play the scanner: send a stored run to the daemon",
                        "--bold run-3.nii.gz --to zmq://127.0.0.1:5555 --speed 10");
  const auto options = std::make_shared<ReplayArguments>();
  auto* bold = command->add_option("--bold", options->bold, "The run")->type_name("RUN");
  command
      ->add_option("--from", options->from,
                   "In place of a run: a source to forward over ZeroMQ, such as folder:DIR")
      ->type_name("URL")
      ->excludes(bold);
  command
      ->add_option("--faults", options->replay.faults, "For a folder: ways in which to misbehave")
      ->delimiter(',')
      ->check(CLI::IsMember({"all", "grow", "rename", "shuffle", "twice", "unfinished", "junk"}));
  command->add_option("--to", options->url, "The daemon's source")->type_name("URL")->required();
  command->add_option("--speed", options->replay.speed, "Times real time; 0 for no pauses")
      ->capture_default_str()
      ->check(number_from(0, 1e6));
  command
      ->add_option("--timeout", options->replay.patience_s, "Seconds to wait for a silent daemon")
      ->capture_default_str()
      ->check(number_from(1, 1e6));
  command.on_run([options](const Assignments& user) { run_replay(*options, with({}, user)); });
}

}  // namespace boldloop
