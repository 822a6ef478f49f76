#include "serve/check.h"

#include "base/error.h"
#include "base/json.h"
#include "cli/command.h"
#include "library/inputs.h"
#include "proto/report.pb.h"
#include "serve/control.h"

namespace boldloop {
namespace {

struct CheckOptions {
  CheckPlan plan;
  std::string model, mask;
  std::vector<std::string> events;
  bool json = false;
};

void run_check(CheckOptions& options, const Assignments& user) {
  std::optional<DecodingInputs> inputs;
  if (!options.model.empty())
    options.plan.decoder = inputs.emplace(options.model, options.events, user).make_decoder();
  if (!options.mask.empty()) options.plan.mask = read_mask(options.mask);
  pb::CheckReport report;
  int problem_count = 0;
  run_checks(options.plan, inputs ? inputs->settings : with({}, user),
             [&](std::string_view subject, bool is_ok, const std::string& text) {
               pb::Finding& finding = *report.add_findings();
               finding.set_subject(std::string(subject));
               finding.set_ok(is_ok);
               finding.set_text(text);
               problem_count += is_ok ? 0 : 1;
               if (!options.json)
                 print(fmt::format("{:<8} {:<8} {}\n", is_ok ? "ok" : "PROBLEM", subject, text));
             });
  report.set_ok(problem_count == 0);
  if (options.json) print(to_json(report) + "\n");
  if (problem_count > 0)
    throw InputError("{} of {} checks found a problem.", problem_count, report.findings_size());
}

}  // namespace

void add_check(CLI::App& program) {
  const Command command(program, "check", "Rehearse before a participant arrives",
                        "--source folder:/mnt/export --model model --sink zmq://127.0.0.1:5556");
  const auto options = std::make_shared<CheckOptions>();
  CheckPlan& plan = options->plan;
  plan.control = kDefaultControlUrl;
  command->add_option("--source", plan.source, "Where volumes arrive")
      ->type_name("URL")
      ->required();
  command->add_option("--sink", plan.sinks, "Where results will go")->type_name("URL");
  command->add_option("--control", plan.control, "Where ctl will reach the daemon")
      ->type_name("URL")
      ->capture_default_str();
  auto* model =
      command->add_option("--model", options->model, "A model that the volumes should fit")
          ->type_name("MODEL");
  command->add_option("--events", options->events, "The schedule to go with it")
      ->type_name("FILE")
      ->needs(model);
  command->add_option("--mask", options->mask, "A mask that they should fit")->type_name("IMAGE");
  command->add_option("--volumes", plan.volume_count, "How many to wait for")
      ->capture_default_str()
      ->check(number_from(1, 100));
  command->add_option("--timeout", plan.timeout_s, "Seconds to wait for them")
      ->capture_default_str()
      ->check(number_from(0.1, 1e5));
  command->add_flag("--json", options->json, "Print the findings as JSON");
  command.on_run([options](const Assignments& user) { run_check(*options, user); });
}

}  // namespace boldloop
