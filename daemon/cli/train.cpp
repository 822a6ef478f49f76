#include "cli/command.h"
#include "cli/shared/inputs.h"
#include "cli/shared/model_maps.h"
#include "cli/shared/model_report.h"
#include "cli/shared/progress.h"
#include "cli/shared/training_inputs.h"
#include "decode/model_file.h"

namespace boldloop {
namespace {

struct TrainOptions {
  TrainingInputs inputs;
  std::string output, maps;
  bool json = false;
};

void run_train(const TrainOptions& options, const Settings& settings) {
  static_cast<void>(AtomicFile(options.output));  // A bad path fails now, not after the work.
  protect_scan(options.output);
  const Model model = train_with_progress(options.inputs.read(settings, options.output), settings);
  write_file(options.output, serialise(model));
  if (!options.maps.empty()) write_maps(model, options.maps);
  print(options.json ? model_as_json(model) : model_as_text(model));
}

}  // namespace

void add_train(CLI::App& program) {
  const Command command(program, "train", "Train a model, and cross-validate it",
                        "--bold run-1.nii.gz run-2.nii.gz --events run-1.tsv run-2.tsv \\\n"
                        "    --set run.discard_volumes=5 --set labels.lag_s=4 -o model");
  const auto options = std::make_shared<TrainOptions>();
  options->inputs.add_options(command);
  command->add_option("-o,--output", options->output, "The model to write")
      ->type_name("MODEL")
      ->required();
  command->add_option("--save-maps", options->maps, "Write what the model learned, as NIfTI files")
      ->type_name("DIR");
  command->add_flag("--json", options->json, "Print the figures as JSON");
  command.on_run([options](const Assignments& user) { run_train(*options, with({}, user)); });
}

}  // namespace boldloop
