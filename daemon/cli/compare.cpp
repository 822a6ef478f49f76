#include "comparison/compare.h"

#include <spdlog/spdlog.h>

#include "base/error.h"
#include "cli/shared/bids_app.h"
#include "cli/shared/comparison_output.h"
#include "cli/shared/progress.h"
#include "comparison/conclusion.h"
#include "comparison/plan.h"
#include "comparison/sine.h"
#include "library/inputs.h"

namespace boldloop {
namespace {

struct CompareOptions {
  TrainingInputs inputs;
  BidsApp app;
  std::vector<std::string> factors;
  SineOptions sine;
  bool simulates = false, json = false;
  Path output;
};

pb::Comparison plan_of(const CompareOptions& options, Assignments user) {
  Settings swept;
  Sweep& sweep = swept.compare.sweeps.emplace_back();
  for (const std::string& text : options.factors) {
    const Sweep::Factor factor = parse_factor(text);
    if (std::ranges::contains(sweep.factors, factor.key, &Sweep::Factor::key))
      throw InputError("{} is swept twice. List all its values in one --sweep.", factor.key);
    sweep.factors.push_back(factor);
  }
  if (!options.factors.empty()) user["compare.sweeps"] = all_settings(swept).at("compare.sweeps");
  return plan_comparison(user);
}

pb::Comparison compare_once(const CompareOptions& options, pb::Comparison comparison) {
  if (!options.output.empty()) open_comparison_folder(options.output);
  if (options.simulates) comparison.set_sine_noise(options.sine.noise);
  pb::Participant participant =
      options.simulates
          ? compare_on_sines(comparison, options.sine, progress_bar())
          : compare_candidates(
                comparison, [&](const Settings& settings) { return options.inputs.read(settings); },
                progress_bar());
  for (const Path run : options.inputs.bold)
    participant.add_run_names((run / "").parent_path().filename());
  participant.set_mask_name(Path(options.inputs.mask).filename());
  *comparison.add_participants() = std::move(participant);
  comparison = conclude(std::move(comparison));
  if (options.output.empty()) return comparison;
  write_comparison(comparison, options.output);
  spdlog::info("wrote {}", (options.output / "report.html").string());
  return comparison;
}

void run_compare(const CompareOptions& options, const Assignments& user) {
  if (options.app.level == "participant") {
    options.app.run_participants(plan_of(options, user), options.inputs);
    return;
  }
  const pb::Comparison comparison =
      options.app.level == "group"
          ? options.app.run_group(
                user.empty() && options.factors.empty() ? pb::Comparison() : plan_of(options, user),
                options.inputs.classes)
          : compare_once(options, plan_of(options, user));
  print(options.json ? comparison_as_json(comparison) : comparison_as_text(comparison));
}

}  // namespace

void add_compare(CLI::App& program) {
  const Command command(
      program, "compare", "Compare a decoder's settings, and recommend some",
      "--bold run-*_bold.nii.gz --events run-*_events.tsv \\\n"
      "    --sweep preprocess.fwhm_mm=0,4,8 --sweep svm.kernel=linear,rbf -o study\n"
      "  boldloop compare data results participant --config configs/song-2011.toml\n"
      "  boldloop compare data results group");
  const auto options = std::make_shared<CompareOptions>();
  options->inputs.add_options(command);
  command
      ->add_option("--sweep", options->factors,
                   "A key and its values, in place of the config's sweeps")
      ->type_name("KEY=A,B")
      ->allow_extra_args(false);
  auto* output =
      command
          ->add_option("-o,--output", options->output, "For the report, its tables and the config")
          ->type_name("DIR");
  command->add_flag("--json", options->json, "Print the figures as JSON");
  auto* sine = command
                   ->add_flag("--sine", options->simulates,
                              "Use the sine patterns of Misaki et al. 2013, and no runs")
                   ->excludes("--bold", "--bids");
  command->add_option("--noise", options->sine.noise, "Their noise, in amplitudes")
      ->capture_default_str()
      ->check(number_from(0, 1000))
      ->needs(sine);
  command->add_option("--repetitions", options->sine.repetitions, "How often they are drawn")
      ->capture_default_str()
      ->check(number_from(1, 10'000))
      ->needs(sine);
  auto* data_set =
      command->add_option("bids_dir", options->app.data_set, "As a BIDS App: the data set,")
          ->type_name("DIR")
          ->excludes("--bold", "--bids")
          ->excludes(sine)
          ->excludes(output);
  command->add_option("output_dir", options->app.output, "where its results go,")->type_name("DIR");
  data_set->needs(command->add_option("analysis_level", options->app.level, "and the level")
                      ->check(CLI::IsMember({"participant", "group"})));
  command
      ->add_option("--participant_label,--participant-label", options->app.labels,
                   "Only these participants")
      ->type_name("LABEL")
      ->needs(data_set);
  command.add_threads_option();
  command.on_run([options, app = command.operator->()](const Assignments& user) {
    const Path folder =
        options->app.level == "group" ? options->app.output / "group" : options->output;
    if (!folder.empty())
      protect_files(folder / kRecommendedFile, app->get_option("--config")->results());
    run_compare(*options, user);
  });
}

}  // namespace boldloop
