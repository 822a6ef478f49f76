#include "review/report.h"

#include "base/error.h"
#include "base/json.h"
#include "cli/command.h"
#include "cli/shared/inputs.h"

namespace boldloop {
namespace {

struct ReportOptions {
  std::vector<Path> sessions;
  Path output;
  bool json = false;
};

void run_report(const ReportOptions& options) {
  if (options.output.empty() && !options.json)
    throw InputError("there is nowhere to put the report. Give -o FILE or --json.");
  std::vector<History> days;
  for (const Path& folder : options.sessions) {
    days.push_back(History::read(folder));
    protect_files(options.output, {folder / "journal"});
  }
  const pb::SessionReport report = make_report(std::move(days));
  if (options.json) print(to_json(report) + "\n");
  if (options.output.empty()) return;
  protect_scan(options.output);
  write_file(options.output, report_page(report));
}

}  // namespace

void add_report(CLI::App& program) {
  const Command command(program, "report", "Write a participant's sessions up as one HTML page",
                        "sessions/p01-day1 sessions/p01-day2 -o p01.html");
  const auto options = std::make_shared<ReportOptions>();
  command->add_option("sessions", options->sessions, "Their folders, one for each day")
      ->type_name("DIR")
      ->required();
  command->add_option("-o,--output", options->output, "The page to write")->type_name("FILE");
  command->add_flag("--json", options->json, "Print the figures as JSON");
  command.on_run([options](const Assignments&) { run_report(*options); });
}

}  // namespace boldloop
