#include <spdlog/spdlog.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/shared/inputs.h"
#include "decode/probability.h"

namespace boldloop {
namespace {

struct DecodeOptions {
  std::string model, bold, features;
  std::vector<std::string> events;
  bool decisions = false;
};

std::vector<std::string> result_columns(const std::vector<std::string>& classes, bool decisions) {
  std::vector<std::string> columns{"predicted"};
  for (const std::string& name : classes) columns.push_back(tsv_cell("p_" + name));
  if (!decisions) return columns;
  columns.emplace_back("vote");
  for_each_pair(static_cast<int>(classes.size()), [&](int, int first, int second) {
    columns.push_back(tsv_cell(fmt::format("d_{}_{}", classes[first], classes[second])));
  });
  return columns;
}

std::vector<std::string> result_cells(const Classifier& result,
                                      const std::vector<std::string>& classes, bool decisions) {
  std::vector<std::string> cells{tsv_cell(classes[result.predicted()])};
  for (const double p : result.probabilities()) cells.push_back(fmt::format("{:.8f}", p));
  if (!decisions) return cells;
  cells.push_back(tsv_cell(classes[result.voted()]));
  for (const float value : result.decisions()) cells.push_back(fmt::format("{}", value));
  return cells;
}

std::string libsvm_line(int label, const Eigen::VectorXf& features) {
  std::string line = std::to_string(label);
  for (int i = 0; i < features.size(); ++i) line += fmt::format(" {}:{}", i + 1, features[i]);
  return line + "\n";
}

// Of the kept volumes.
struct DecodedCounts {
  int labelled = 0, correct = 0, flagged = 0, usable = 0;
  Status last_status = Status::kDiscarded;

  void add(Status status, int label, int predicted) {
    last_status = status;
    if (has_prediction(status) || is_waiting(status)) ++usable;
    if (label == kNoClass) return;
    ++labelled;
    if (status != Status::kOk) ++flagged;
    if (has_prediction(status) && predicted == label) ++correct;
  }
};

void require_usable(const DecodedCounts& counts, const DecodeOptions& options) {
  if (counts.usable > 0) return;
  if (counts.last_status == Status::kOutOfView)
    throw InputError("{}: {}", options.bold, advice_for(counts.last_status));
  throw InputError(
      "{}: no volume could be decoded; the last is \"{}\". Check run.discard_volumes, and that "
      "the reference in {} is of this participant and session.",
      options.bold, name_of(counts.last_status), options.model);
}

void run_decode(const DecodeOptions& options, const Assignments& user) {
  DecodingInputs inputs(options.model, options.events, user, options.bold);
  const auto& classes = inputs.model.classes;
  const auto& run = inputs.run;
  inputs.settings = with_slice_times(inputs.settings, run->info);
  Decoder decoder = inputs.make_decoder();
  about(options.bold, [&] { decoder.check_protocol(run->info.grid, run->info.tr_s); });
  std::optional<AtomicFile> features;
  if (!options.features.empty()) {
    protect_files(options.features, {options.model});
    protect_files(options.features, options.events);
    protect_scan(options.features);
    features.emplace(options.features);
  }

  // Printed at the end, so that a damaged file never leaves a table that looks whole.
  const auto columns = result_columns(classes, options.decisions);
  std::string table = fmt::format("volume\ttime_s\tstatus\t{}\tlabel\n", fmt::join(columns, "\t"));
  DecodedCounts counts;
  for (int index = 0; index < run->info.volume_count; ++index) {
    Stopwatch stopwatch;
    const Status status = decoder.decode(run->next(), index, stopwatch);
    const Classifier& result = decoder.classifier();
    const int label = decoder.label(index).class_index;
    const bool is_answered = has_prediction(status);
    table +=
        fmt::format("{}\t{:.10g}\t{}\t{}\t{}\n", index, index * inputs.model.tr_s, name_of(status),
                    fmt::join(is_answered ? result_cells(result, classes, options.decisions)
                                          : std::vector<std::string>(columns.size(), "n/a"),
                              "\t"),
                    label == kNoClass ? "n/a" : tsv_cell(classes[label]));
    if (features && status == Status::kOk)
      features->write(libsvm_line(label, result.standardised()));
    if (status != Status::kDiscarded) counts.add(status, label, result.predicted());
  }
  require_usable(counts, options);
  if (inputs.events && counts.labelled == 0) {
    spdlog::warn(
        "{}: labels no volume of this run. Check that it is this run's, and that its times count "
        "from the first stored volume.",
        inputs.events->source);
  }
  if (features) features->commit();
  print(table);
  if (counts.labelled > 0)
    spdlog::info("accuracy {:.3f} in {} labelled volumes, {:.1f}% of them flagged",
                 1.0 * counts.correct / counts.labelled, counts.labelled,
                 100.0 * counts.flagged / counts.labelled);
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
