#include "base/json.h"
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

void run_permute(const PermuteOptions& options, const Settings& settings) {
  if (!options.output.empty()) {
    static_cast<void>(AtomicFile(options.output));  // A bad path fails now, not after the work.
    options.inputs.protect(settings, options.output);
  }
  const auto prepared = prepare_for_comparison(options.inputs.read(settings), settings);
  const pb::PermutationTest test =
      permutation_test(comparison_samples(*prepared), settings, options.count,
                       [bar = progress_bar()](double share) { bar("permuting", share); });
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
  command.on_run([options](const Assignments& user) { run_permute(*options, with({}, user)); });
}

}  // namespace boldloop
