#include "base/json.h"
#include "base/settings_keys.h"
#include "base/text.h"
#include "cli/shared/progress.h"
#include "cli/shared/training_inputs.h"
#include "comparison/permutation.h"
#include "comparison/sampling.h"
#include "review/pages/pages.h"

#include <fmt/core.h>

namespace boldloop {
namespace {

struct PermuteOptions {
  TrainingInputs inputs;
  int count = 5000;
  Path output;
  bool json = false;
};

std::string describe_mask(const TrainingInputs& inputs, const Model& model) {
  std::vector<std::string> limits = model.settings.atlas.mask;
  if (!inputs.mask.empty()) limits.push_back(Path(inputs.mask).filename());
  std::vector<std::string> regions = model.settings.atlas.regions;
  if (!inputs.roi.empty()) regions.push_back(Path(inputs.roi).filename());
  return fmt::format("{} of {}{}", counted(std::ssize(model.mask), "voxel"),
                     limits.empty() ? "the whole brain" : in_prose(limits),
                     regions.empty() ? "" : ", with the regions " + in_prose(regions));
}

void run_permute(const PermuteOptions& options, const Assignments& user) {
  const Settings settings = with({}, user);
  if (!options.output.empty()) {
    static_cast<void>(AtomicFile(options.output));  // A bad path fails now, not after the work.
    options.inputs.protect(settings, options.output);
  }
  const auto prepared = prepare_for_comparison(options.inputs.read(settings), settings);
  pb::PermutationTest test =
      permutation_test(comparison_samples(*prepared), settings, options.count,
                       [bar = progress_bar()](double share) { bar("permuting", share); });
  for (const Path& run : options.inputs.run_files(settings))
    test.add_runs((run / "").parent_path().filename());
  test.mutable_classes()->Assign(prepared->model.classes.begin(), prepared->model.classes.end());
  test.set_mask(describe_mask(options.inputs, prepared->model));
  for (const auto& [key, value] : shareable(changes({}, settings)))
    (*test.mutable_recipe())[key] = value;
  test.mutable_recipe()->erase("compare.sweeps");
  if (!options.output.empty()) write_page(permutation_page(test), options.output);
  print(options.json
            ? to_json(test) + "\n"
            : fmt::format(
                  "Accuracy {:.3f} (balanced {:.3f}) in {} {}{}, p = {:.2g}\nWith {} permutations "
                  "of {} {} within runs: mean {:.3f}, 95th percentile {:.3f}\n",
                  test.accuracy(), test.balanced_accuracy(), test.samples(),
                  settings.features.samples, test.is_offline() ? ", offline" : "", test.p_value(),
                  test.count(), test.units(), test.unit(), test.null_mean(),
                  test.null_95th_percentile()));
}

}  // namespace

void add_permute(CLI::App& program) {
  const Command command(program, "permute", "Test an accuracy against chance, by permuting labels",
                        "--bold run-*_bold.nii.gz --events run-*_events.tsv --count 1000");
  const auto options = std::make_shared<PermuteOptions>();
  options->inputs.add_options(command);
  command->add_option("--count", options->count, "Permutations")
      ->capture_default_str()
      ->check(number_from(1, 1e6));
  command->add_option("-o,--output", options->output, "A page with their distribution")
      ->type_name("FILE");
  command->add_flag("--json", options->json, "Print the figures as JSON");
  command.add_threads_option();
  command.on_run([options](const Assignments& user) { run_permute(*options, user); });
}

}  // namespace boldloop
