#include <spdlog/spdlog.h>

#include "cli/command.h"

#include "cli/shared/progress.h"
#include "cli/shared/training_inputs.h"
#include "decode/model_file.h"
#include "library/model_maps.h"
#include "library/model_report.h"

namespace boldloop {
namespace {

struct TrainOptions {
  TrainingInputs inputs;
  std::string output, maps, target;
  bool json = false;
};

void run_train(const TrainOptions& options, const Settings& settings) {
  static_cast<void>(AtomicFile(options.output));  // A bad path fails now, not after the work.
  options.inputs.protect(settings, options.output);
  if (!options.inputs.bids.root.empty()) {
    for (const Path& path : options.inputs.files(settings))
      spdlog::info("reading {}", path.filename().string());
  }
  const Model model = train_model(options.inputs.read(settings), settings, progress_bar());
  write_file(options.output, serialise(model), Audience::kOwner);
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
  command
      ->add_option("--target", options->target,
                   "A column of numbers in the events, to estimate by regression")
      ->type_name("COLUMN");
  command->add_option("-o,--output", options->output, "The model to write")
      ->type_name("MODEL")
      ->required();
  command->add_option("--save-maps", options->maps, "Write what the model learned, as NIfTI files")
      ->type_name("DIR");
  command->add_flag("--json", options->json, "Print the figures as JSON");
  command.on_run([options](const Assignments& user) {
    Settings settings = with({}, user);
    if (!options->target.empty()) settings.labels.target = options->target;
    run_train(*options, settings);
  });
}

}  // namespace boldloop
