#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/shared/inputs.h"
#include "cli/shared/model_report.h"
#include "cli/shared/progress.h"
#include "decode/model_file.h"

namespace boldloop {
namespace {

struct TrainOptions {
  std::vector<std::string> bold, events, classes;
  std::string mask, output;
  bool json = false;
};

TrainingData training_data(const TrainOptions& options, const Settings& settings) {
  const bool shares_events = options.events.size() == 1;
  if (!shares_events && options.events.size() != options.bold.size()) {
    throw InputError(
        "there are {} runs but {} events files. Give one for each run, in the same order.",
        options.bold.size(), options.events.size());
  }
  TrainingData data;
  for (std::size_t i = 0; i < options.bold.size(); ++i) {
    data.runs.emplace_back([path = options.bold[i], settings] { return open_run(path, settings); });
    data.events.push_back(read_events(options.events[shares_events ? 0 : i]));
  }
  if (!options.mask.empty()) data.mask = read_mask(options.mask);
  for (const std::string& name : options.classes) data.classes.push_back(trim(name));
  return data;
}

void run_train(const TrainOptions& options, const Settings& settings) {
  for (const auto& inputs : {options.bold, options.events, {options.mask}}) {
    protect_files(options.output, inputs);
  }
  static_cast<void>(AtomicFile(options.output));  // A bad path fails now, not after the work.
  const Model model = train_with_progress(training_data(options, settings), settings);
  write_file(options.output, serialise(model));
  print(options.json ? model_as_json(model) : model_as_text(model));
}

}  // namespace

void add_train(CLI::App& program) {
  const Command command(program, "train", "Train a model, and cross-validate it",
                        "--bold run-1.nii.gz run-2.nii.gz --events run-1.tsv run-2.tsv \\\n"
                        "    --set run.discard_volumes=5 --set labels.lag_s=4 -o model");
  const auto options = std::make_shared<TrainOptions>();
  command->add_option("--bold", options->bold, "The runs")->type_name("RUN")->required();
  command
      ->add_option("--events", options->events,
                   "Events for each run, in the same order, or one file for all")
      ->type_name("FILE")
      ->required();
  command
      ->add_option("--mask", options->mask,
                   "Voxels to choose from, on any grid (default: the brain)")
      ->type_name("IMAGE");
  command
      ->add_option("--classes", options->classes,
                   "Trial types to tell apart (default: all but rest)")
      ->type_name("A,B")
      ->delimiter(',');
  command->add_option("-o,--output", options->output, "The model to write")
      ->type_name("MODEL")
      ->required();
  command->add_flag("--json", options->json, "Print the figures as JSON");
  command.on_run([options](const Assignments& user) { run_train(*options, with({}, user)); });
}

}  // namespace boldloop
