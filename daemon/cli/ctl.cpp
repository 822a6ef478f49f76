#include <fmt/ranges.h>

#include "base/error.h"
#include "base/json.h"
#include "cli/command.h"
#include "console/access.h"
#include "serve/control.h"
#include "session/record/tally.h"
#include "session/words.h"

namespace boldloop {
namespace {

struct CtlOptions {
  std::string url{kDefaultControlUrl};
  std::string action, argument;
  unsigned run = 0;
  bool json = false, as_planned = false;
};

std::string status_as_text(const pb::DaemonStatus& status) {
  std::string text;
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) text += fmt::format("{}: {}\n", name, value);
  };
  add("Participant", status.participant().empty()
                         ? ""
                         : fmt::format("{}, day {}", status.participant(), status.day()));
  add("State", status.state());
  add("Classes", fmt::to_string(fmt::join(status.classes(), ", ")));
  add("Baseline", status.baseline());
  add("Source", status.source());
  for (const std::string& url : status.sinks())
    add("Sink", status.clients().contains(url)
                    ? fmt::format("{}, {} connected", url, status.clients().at(url))
                    : url);
  add("Script", status.is_script_busy() ? "at work" : "");
  add("Arm", status.arm());
  add("Recording", status.folder().empty() ? "no" : status.folder());
  add("Target", status.target());
  add("Notices", std::to_string(status.notices()));
  add("  The last, " + status.last_notice().status(), status.last_notice().detail());
  if (const pb::ModelNews& model = status.model(); is_trained(model)) {
    text += fmt::format("Model {}: {}, cross-validated {}\n", model.model(),
                        model.runs().empty()
                            ? model.origin()
                            : fmt::format("trained on runs {}", fmt::join(model.runs(), ", ")),
                        describe_score(model));
    for (const std::string& warning : model.warnings())
      text += fmt::format("  Warning: {}\n", warning);
  }
  for (const pb::RunSummary& run : status.runs()) text += describe_run(run) + "\n";
  add("Not scanned", status.skipped().empty()
                         ? ""
                         : fmt::format("planned run {}", fmt::join(status.skipped(), ", ")));
  if (const auto next = static_cast<int>(status.next_planned_run()); next > 0) {
    add("Next",
        fmt::format("planned run {} of {}, {}{}", next, status.plan_size(), status.plan(next - 1),
                    status.next_target().empty() ? "" : ", target " + status.next_target()));
  } else if (!status.plan().empty()) {
    add("Next",
        status.skipped().empty() ? "the plan is finished" : "none, unless ctl start goes back");
  }
  add("  It would give no feedback", status.obstacle());
  return text;
}

pb::ControlRequest request_for(const CtlOptions& options) {
  const auto& [url, name, argument, run, json, as_planned] = options;
  pb::ControlRequest request;
  request.set_action(name);
  request.set_run(run);
  const Action action = action_of(request);
  request.set_as_planned(as_planned);
  if (as_planned && (action != Action::kTarget || !argument.empty()))
    throw InputError(
        "--planned is for the action target, in place of a class. Give one or the other.");
  if (argument.empty()) {
    if (action == Action::kLoad || action == Action::kResult)
      throw InputError("{} needs its {}. Give it.", name,
                       action == Action::kLoad ? "model" : "volume's number");
  } else if (action == Action::kLoad || action == Action::kTarget) {
    request.set_name(action == Action::kLoad ? std::filesystem::absolute(argument).string()
                                             : argument);
  } else if (action == Action::kStatus || action == Action::kRetrain || action == Action::kAccept ||
             action == Action::kUnblind) {
    throw InputError("{} takes no argument. Leave \"{}\" out.", name, argument);
  } else if (unsigned number = 0; !CLI::detail::lexical_cast(argument, number) ||
                                  (number == 0 && action != Action::kResult)) {
    throw InputError("\"{}\" is not a number for {}. Runs count from 1, and volumes from 0.",
                     argument, name);
  } else if (action == Action::kResult) {
    request.set_volume(number);
  } else {
    request.set_run(number);
  }
  return request;
}

}  // namespace

void add_ctl(CLI::App& program) {
  const Command command(program, "ctl", "Ask or direct a running daemon", R"(status

Actions:
  status           The runs so far, the model, and what comes next
  result VOLUME    That volume's answer, in the latest run or --run
  start [PLANNED]  Take the next scan for this run of the plan
  stop             End the present run now
  redo [RUN]       Exclude the run, and take the next scan for it
  exclude [RUN]    Leave the run out of training, shaping and the report's figures
  include [RUN]    Keep a run that was excluded or set aside as aborted
  retrain          Train on the kept runs, once none is going on
  load MODEL       Use this model from the next run on
  accept           Give feedback from the present model, though it is unfit
  target [CLASS]   Feed this class back from now on; without one, each block's own
  target --planned Go back to the config's targets
  unblind          Show the arm, for good)");
  const auto options = std::make_shared<CtlOptions>();
  command->add_option("action", options->action, "What to do")
      ->required()
      ->check(CLI::IsMember({"status", "result", "start", "stop", "redo", "exclude", "include",
                             "retrain", "load", "accept", "target", "unblind"})
                  .description(""));
  command->add_option("argument", options->argument, "What to do it to");
  command->add_option("--run", options->run, "The run of a result (default: the latest)");
  command->add_flag("--planned", options->as_planned, "With target: the config's, for every run");
  command->add_option("--control", options->url, "The daemon's control socket")
      ->type_name("URL")
      ->capture_default_str();
  command->add_flag("--json", options->json, "Print the answer as JSON");
  command.on_run([options](const Assignments& user) {
    const auto session = with({}, user).session;
    const bool is_configured = options->url == kDefaultControlUrl && !session.control.empty();
    pb::ControlRequest request = request_for(*options);
    if (is_command(action_of(request))) request.set_secret(read_token(session.console_token));
    const pb::ControlReply reply =
        ask_daemon(is_configured ? session.control : options->url, request);
    if (reply.has_result()) {
      print(to_json(reply.result()) + "\n");
    } else {
      print(options->json ? to_json(reply.status()) + "\n" : status_as_text(reply.status()));
    }
  });
}

}  // namespace boldloop
