#include <csignal>

#include "base/json.h"
#include "cli/command.h"
#include "plugins/registry/registry.h"
#include "proto/feedback.pb.h"

namespace boldloop {
namespace {

struct ListenOptions {
  std::string url;
  unsigned runs = 0;
};

void run_listen(const ListenOptions& options) {
  static volatile std::sig_atomic_t is_stopped = 0;
  for (const int signal : {SIGINT, SIGTERM}) {
    static_cast<void>(std::signal(signal, [](int) { is_stopped = 1; }));
  }
  const auto subscriber = open_subscriber(options.url);
  pb::Feedback message;
  for (unsigned runs = 0; is_stopped == 0 && (options.runs == 0 || runs < options.runs);) {
    if (!subscriber->receive(message, std::chrono::milliseconds(200))) continue;
    print(body_to_json(message) + "\n");
    if (message.has_summary()) ++runs;
  }
}

}  // namespace

void add_listen(CLI::App& program) {
  const Command command(program, "listen",
                        "Play the stimulus program: print each message as a JSON line",
                        "--from zmq://127.0.0.1:5556");
  const auto options = std::make_shared<ListenOptions>();
  command->add_option("--from", options->url, "The daemon's sink")->type_name("URL")->required();
  command->add_option("--runs", options->runs, "Stop after this many run summaries");
  command.on_run([options](const Assignments&) { run_listen(*options); });
}

}  // namespace boldloop
