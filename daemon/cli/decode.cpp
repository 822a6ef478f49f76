#include <fmt/format.h>

#include "cli/command.h"
#include "decode/readouts/classes.h"
#include "decode/readouts/regression.h"
#include "library/inputs.h"

namespace boldloop {
namespace {

struct DecodeOptions {
  std::string model, bold, features;
  std::vector<std::string> events;
  bool decisions = false;
};

std::string libsvm_line(const Decoder& decoder) {
  const Label label = decoder.label(decoder.frame().volume_index);
  const auto* regression = decoder.find<RegressionReadout>();
  const Eigen::VectorXf& features =
      (regression != nullptr ? regression->svm() : decoder.find<ClassReadout>()->classifier().svm())
          .standardised();
  std::string line = regression != nullptr ? fmt::to_string(label.value.value_or(NAN))
                                           : std::to_string(label.class_index);
  for (int i = 0; i < features.size(); ++i) line += fmt::format(" {}:{}", i + 1, features[i]);
  return line + "\n";
}

void run_decode(const DecodeOptions& options, const Assignments& user) {
  const DecodingInputs inputs(options.model, options.events, user, options.bold);
  std::optional<AtomicFile> features;
  if (!options.features.empty()) {
    protect_files(options.features, {options.model});
    protect_files(options.features, options.events);
    protect_scan(options.features);
    features.emplace(options.features);
  }
  // Printed at the end, so that a damaged file never leaves a table that looks whole.
  const std::string table =
      decode_to_table(inputs, options.decisions, [&](const Decoder& decoder, Status status) {
        if (features && status == Status::kOk) features->write(libsvm_line(decoder));
      });
  if (features) features->commit();
  print(table);
}

}  // namespace

void add_decode(CLI::App& program) {
  const Command command(program, "decode", "Decode a stored run as the daemon would, as TSV",
                        "--model model --bold run-3.nii.gz --events run-3.tsv");
  const auto options = std::make_shared<DecodeOptions>();
  command->add_option("--model", options->model, "From train")->type_name("MODEL")->required();
  command->add_option("--bold", options->bold, "The run")->type_name("RUN")->required();
  command->add_option("--events", options->events, "The run's schedule")->type_name("FILE");
  command->add_flag("--decisions", options->decisions,
                    "Add the SVM's vote and its decision value for each pair");
  command->add_option("--features", options->features, "Write the scaled voxels in LIBSVM's format")
      ->type_name("FILE");
  command.on_run([options](const Assignments& user) { run_decode(*options, user); });
}

}  // namespace boldloop
