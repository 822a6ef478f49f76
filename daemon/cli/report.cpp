#include "review/report.h"

#include "base/error.h"
#include "base/json.h"
#include "cli/command.h"
#include "cli/shared/comparison_output.h"
#include "comparison/conclusion.h"
#include "comparison/plan.h"
#include "decode/model_file.h"
#include "library/inputs.h"
#include "library/model_report.h"
#include "review/pages/pages.h"
#include "session/record/days.h"

namespace boldloop {
namespace {

struct ReportOptions {
  std::vector<Path> inputs;
  Path output;
  bool json = false;
};

struct WrittenUp {
  pb::Page page;
  std::string json;
};

WrittenUp write_up(const ReportOptions& options) {
  std::error_code ignored;
  Path first = options.inputs.front();
  if (exists(first / "group" / kComparisonFile, ignored)) first /= "group";
  const Path comparison_file =
      first.filename() == kComparisonFile ? first : first / kComparisonFile;
  const bool is_comparison = exists(comparison_file, ignored),
             is_model = !is_comparison && is_regular_file(first, ignored);
  if ((is_comparison || is_model) && options.inputs.size() > 1)
    throw InputError("{}: is a model or a comparison, and a page has room for one. Give it alone.",
                     first.string());
  protect_files(options.output, {first, comparison_file});
  if (is_comparison) {
    const pb::Comparison comparison = conclude(read_comparison(comparison_file));
    return {comparison_page(comparison), comparison_as_json(comparison)};
  }
  if (is_model) {
    const Model model = read_model(first);
    if (model.readouts.empty())
      throw InputError("{}: holds regions but no classifier. Give a trained model.",
                       first.string());
    return {model_page(model), model_as_json(model)};
  }
  for (const Path& folder : options.inputs) protect_files(options.output, {folder / "journal"});
  const pb::SessionReport report = make_report(read_days(options.inputs));
  return {session_page(report), to_json(report) + "\n"};
}

void run_report(const ReportOptions& options) {
  if (options.output.empty() && !options.json)
    throw InputError("there is nowhere to put the report. Give -o FILE or --json.");
  if (options.output.extension() == ".pdf")
    throw InputError(
        "{}: a report is an HTML page. Name it .html, and print that to a PDF in a browser.",
        options.output.string());
  protect_scan(options.output);
  WrittenUp result = write_up(options);
  if (options.json) print(result.json);
  if (!options.output.empty()) write_page(std::move(result.page), options.output);
}

}  // namespace

void add_report(CLI::App& program) {
  const Command command(program, "report",
                        "Write up sessions, a model or a comparison as one HTML page",
                        "sessions/p01-day1 sessions/p01-day2 -o p01.html");
  const auto options = std::make_shared<ReportOptions>();
  command
      ->add_option("input", options->inputs,
                   "A model, a comparison's folder, or one participant's session folders")
      ->type_name("PATH")
      ->required();
  command->add_option("-o,--output", options->output, "The page to write")->type_name("FILE");
  command->add_flag("--json", options->json, "Print the figures as JSON");
  command.on_run([options](const Assignments&) { run_report(*options); });
}

}  // namespace boldloop
