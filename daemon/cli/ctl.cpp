#include <fmt/ranges.h>

#include "base/json.h"
#include "cli/command.h"
#include "serve/control.h"
#include "session/tally.h"

namespace boldloop {
namespace {

struct CtlOptions {
  std::string url{kDefaultControlUrl};
  std::string action;
  bool json = false;
};

std::string status_as_text(const pb::DaemonStatus& status) {
  std::string text =
      fmt::format("State: {}\nClasses: {}\nBaseline: {}\nSource: {}\nSinks: {}\nNotices: {}\n",
                  status.state(), fmt::join(status.classes(), ", "), status.baseline(),
                  status.source(), fmt::join(status.sinks(), ", "), status.notices());
  if (status.run().run() > 0)
    text += fmt::format("Run {}: {}\n", status.run().run(), describe(status.run()));
  return text;
}

}  // namespace

void add_ctl(CLI::App& program) {
  const Command command(program, "ctl", "Ask a running daemon", "status");
  const auto options = std::make_shared<CtlOptions>();
  command->add_option("action", options->action, "What to ask")
      ->required()
      ->check(CLI::IsMember({"status"}));
  command->add_option("--control", options->url, "The daemon's control socket")
      ->type_name("URL")
      ->capture_default_str();
  command->add_flag("--json", options->json, "Print the answer as JSON");
  command.on_run([options](const Assignments&) {
    const pb::DaemonStatus status = ask_daemon(options->url, options->action).status();
    print(options->json ? to_json(status) + "\n" : status_as_text(status));
  });
}

}  // namespace boldloop
