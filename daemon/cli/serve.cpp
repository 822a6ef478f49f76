#include <spdlog/async.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "console/console.h"
#include "library/inputs.h"
#include "serve/control.h"
#include "serve/daemon.h"

namespace boldloop {
namespace {

// A terminal that is paused or closed must not hold up the feedback. The oldest lines are dropped.
void log_in_background() {
  spdlog::set_default_logger(
      spdlog::create_async_nb<spdlog::sinks::stderr_color_sink_mt>("daemon"));
  spdlog::set_pattern("%T.%e %^%l%$: %v");
}

void run_serve(const Assignments& user) {
  // A closed terminal and a file that has reached its quota are errors to report, not ends.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
  log_in_background();
  const auto session = with({}, user).session;
  const bool has_console = fold_case(session.console) != "off";
  if (session.source.empty())
    throw InputError("there is no source. Give --source, or set session.source.");
  if (session.sinks.empty() && !has_console)
    throw InputError("with the console off, there is no sink. Give --sink, or set session.sinks.");
  Daemon daemon(Study(user, read_mask), session.source, session.sinks);
  daemon.stop_on_signals();
  try {
    daemon.open_control(session.control.empty() ? std::string(kDefaultControlUrl)
                                                : session.control);
  } catch (const InputError& error) {
    if (!session.control.empty()) throw;
    spdlog::warn(
        "{} Going on without a control socket, so ctl would direct whatever is there. --control "
        "gives this one another address.",
        error.what());
  }
  if (has_console) spdlog::info("the console is at {}", daemon.open_console(session.console));
  if (session.folder.empty()) spdlog::info("nothing is recorded; --session DIR would keep it all");
  spdlog::info("ready: volumes on {}, feedback on {}", daemon.source_url(),
               session.sinks.empty() ? "the participant's page"
                                     : fmt::to_string(fmt::join(daemon.sink_urls(), ", ")));
  daemon.run();
  spdlog::info("stopped");
}

}  // namespace

void add_serve(CLI::App& program) {
  const Command command(
      program, "serve", "Run a session: train, decode and give feedback as volumes arrive",
      "--config study.toml\n  boldloop serve --model model --events run-3.tsv \\\n"
      "    --source zmq://127.0.0.1:5555 --sink zmq://127.0.0.1:5556");
  // Each option stands for a key, and wins over it.
  const auto given = std::make_shared<Settings>();
  auto& session = given->session;
  command->add_option("--model", session.model, "From train")->type_name("MODEL");
  command->add_option("--events", session.events, "The schedule of each run that has no other")
      ->type_name("FILE");
  command->add_option("--source", session.source, "Where volumes arrive")->type_name("URL");
  command->add_option("--sink", session.sinks, "Where results go")->type_name("URL");
  command
      ->add_option("--control", session.control,
                   fmt::format("Where ctl reaches it (default {})", kDefaultControlUrl))
      ->type_name("URL");
  command
      ->add_option(
          "--console", session.console,
          fmt::format("Where the console is served, or off (default {})", kDefaultConsoleUrl))
      ->type_name("URL");
  command->add_option("--session", session.folder, "Where to record the session, or resume it from")
      ->type_name("DIR");
  command.on_run([given](const Assignments& user) {
    Assignments options = changes({}, *given);
    options.insert(user.begin(), user.end());
    run_serve(options);
  });
}

}  // namespace boldloop
