#include <spdlog/async.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>

#include "base/error.h"
#include "cli/command.h"
#include "cli/shared/inputs.h"
#include "serve/control.h"
#include "serve/daemon.h"

namespace boldloop {
namespace {

struct ServeOptions {
  std::string model, source, control;
  std::vector<std::string> events, sinks;
};

// A terminal that is paused or closed must not hold up the feedback. The oldest lines are dropped.
void log_in_background() {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  spdlog::set_default_logger(
      spdlog::create_async_nb<spdlog::sinks::stderr_color_sink_mt>("daemon"));
  spdlog::set_pattern("%T.%e %^%l%$: %v");
}

void run_serve(const ServeOptions& options, const Assignments& user) {
  log_in_background();
  const DecodingInputs inputs(options.model, options.events, user);
  Daemon daemon(inputs.make_decoder(), inputs.settings, options.source, options.sinks);
  daemon.stop_on_signals();
  try {
    daemon.open_control(options.control.empty() ? std::string(kDefaultControlUrl)
                                                : options.control);
  } catch (const InputError& error) {
    if (!options.control.empty()) throw;
    spdlog::warn("{} Going on without a control socket; --control gives it another address.",
                 error.what());
  }
  spdlog::info("ready: volumes on {}, feedback on {}", daemon.source_url(),
               fmt::join(daemon.sink_urls(), ", "));
  daemon.run();
  spdlog::info("stopped");
}

}  // namespace

void add_serve(CLI::App& program) {
  const Command command(program, "serve", "Decode volumes as they arrive, and publish the results",
                        "--model model --events run-3.tsv \\\n"
                        "    --source zmq://127.0.0.1:5555 --sink zmq://127.0.0.1:5556");
  const auto options = std::make_shared<ServeOptions>();
  command->add_option("--model", options->model, "From train")->type_name("MODEL")->required();
  command->add_option("--events", options->events, "The schedule of every run")->type_name("FILE");
  command->add_option("--source", options->source, "Where volumes arrive")
      ->type_name("URL")
      ->required();
  command->add_option("--sink", options->sinks, "Where results go")->type_name("URL")->required();
  command
      ->add_option("--control", options->control,
                   fmt::format("Where ctl reaches it (default {})", kDefaultControlUrl))
      ->type_name("URL");
  command.on_run([options](const Assignments& user) { run_serve(*options, user); });
}

}  // namespace boldloop
