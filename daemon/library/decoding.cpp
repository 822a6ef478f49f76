#include "library/decoding.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "base/error.h"
#include "base/text.h"
#include "decode/model_file.h"
#include "decode/prediction.h"
#include "decode/probability.h"
#include "decode/readouts/classes.h"
#include "decode/readouts/regression.h"
#include "session/record/tally.h"

namespace boldloop {
namespace {

std::vector<std::string> result_columns(const Model& model, bool decisions) {
  if (is_regression(model.settings)) return {"value"};
  const std::vector<std::string>& classes = model.classes;
  std::vector<std::string> columns{"predicted"};
  for (const std::string& name : classes) columns.push_back(tsv_cell("p_" + name));
  if (!decisions) return columns;
  columns.emplace_back("vote");
  for_each_pair(static_cast<int>(classes.size()), [&](int, int first, int second) {
    columns.push_back(tsv_cell(fmt::format("d_{}_{}", classes[first], classes[second])));
  });
  return columns;
}

std::vector<std::string> result_cells(const Decoder& decoder, bool decisions) {
  if (const auto* regression = decoder.find<RegressionReadout>())
    return {fmt::format("{:.9g}", regression->values()[0])};
  const Classifier& result = decoder.find<ClassReadout>()->classifier();
  const std::vector<std::string>& classes = decoder.model().classes;
  std::vector<std::string> cells{tsv_cell(classes[result.predicted()])};
  for (const double p : result.probabilities()) cells.push_back(fmt::format("{:.8f}", p));
  if (!decisions) return cells;
  cells.push_back(tsv_cell(classes[result.voted()]));
  for (const float value : result.decisions()) cells.push_back(fmt::format("{}", value));
  return cells;
}

std::string label_cell(const pb::Prediction& prediction) {
  if (prediction.has_label_value()) return fmt::to_string(prediction.label_value());
  return prediction.label().empty() ? "n/a" : tsv_cell(prediction.label());
}

void log_score(const DecodingInputs& inputs, const pb::RunSummary& summary, int labelled_count,
               int flagged_count) {
  if (inputs.events && labelled_count == 0) {
    spdlog::warn(
        "{}: labels no volume of this run. Check that it is this run's, and that its times count "
        "from the first stored volume.",
        inputs.events->source);
  }
  if (!summary.has_accuracy() && !summary.has_correlation()) return;
  spdlog::info("{} in {} labelled volumes, {:.1f}% of them flagged",
               summary.has_accuracy() ? fmt::format("accuracy {:.3f}", summary.accuracy())
                                      : fmt::format("correlation {:.3f} and error {:.3g}",
                                                    summary.correlation(), summary.error()),
               labelled_count, 100.0 * flagged_count / labelled_count);
}

}  // namespace

DecodingInputs::DecodingInputs(Model its_model, std::string name, const EventsSource& events_source,
                               const Assignments& user,
                               const std::optional<ImageSource>& run_source)
    : model(std::move(its_model)),
      model_name(std::move(name)),
      settings(about(model_name, [&] { return over_model(model.settings, user); })) {
  if (events_source.is_empty() && is_by_trial(settings))
    throw InputError("{}: decodes trials, so it must know when they are. Give --events.",
                     model_name);
  if (run_source) run = run_source->open_run(settings);
  if (!events_source.is_empty())
    events = events_source.read(model.tr_s, settings, {run ? run->info.volume_count : 0});
}

DecodingInputs::DecodingInputs(const std::string& model_path,
                               const std::vector<std::string>& events_paths,
                               const Assignments& user, const Path& run_path)
    : DecodingInputs(read_model(model_path), model_path, {events_paths}, user,
                     run_path.empty() ? std::nullopt : std::optional<ImageSource>(run_path)) {
  require_trained();
}

void DecodingInputs::require_trained() const {
  if (model.readouts.empty())
    throw InputError("{}: holds regions but no classifier. Give a trained model.", model_name);
}

Decoder DecodingInputs::make_decoder(DecoderOptions options) const {
  Decoder decoder(model, run ? with_slice_times(settings, run->info) : settings, events, options);
  decoder.introduce(events);
  if (run) about(run->info.name, [&] { decoder.check_protocol(run->info.grid, run->info.tr_s); });
  return decoder;
}

void decode_run(const DecodingInputs& inputs, DecoderOptions options, const OnVolume& on_volume) {
  Decoder decoder = inputs.make_decoder(options);
  const RunInfo& info = inputs.run->info;
  Status last_status = Status::kDiscarded;
  bool is_usable = false;
  for (int index = 0; index < info.volume_count; ++index) {
    Stopwatch stopwatch;
    last_status = decoder.decode(inputs.run->next(), index, stopwatch);
    is_usable = is_usable || has_prediction(last_status) || is_waiting(last_status);
    on_volume(decoder, last_status);
  }
  if (is_usable) return;
  if (last_status == Status::kOutOfView)
    throw InputError("{}: {}", info.name, advice_for(last_status));
  throw InputError(
      "{}: no volume could be decoded; the last is \"{}\". Check run.discard_volumes, and that "
      "the reference in {} is of this participant and session.",
      info.name, name_of(last_status), inputs.model_name);
}

std::string decode_to_table(const DecodingInputs& inputs, bool decisions,
                            const OnVolume& on_volume) {
  inputs.require_trained();
  const auto columns = result_columns(inputs.model, decisions);
  std::string table = fmt::format("volume\ttime_s\tstatus\t{}\tlabel\n", fmt::join(columns, "\t"));
  RunTally tally;
  int labelled_count = 0, flagged_count = 0;
  decode_run(inputs, {}, [&](const Decoder& decoder, Status status) {
    const int index = decoder.frame().volume_index;
    pb::Prediction prediction;
    prediction.set_volume(index);
    prediction.set_status(std::string(name_of(status)));
    describe_volume(decoder, status, prediction);
    tally.add(prediction);
    if (status != Status::kDiscarded &&
        (prediction.has_label_value() || !prediction.label().empty())) {
      ++labelled_count;
      flagged_count += status == Status::kOk ? 0 : 1;
    }
    table += fmt::format(
        "{}\t{:.10g}\t{}\t{}\t{}\n", index, index * inputs.model.tr_s, name_of(status),
        fmt::join(has_prediction(status) ? result_cells(decoder, decisions)
                                         : std::vector<std::string>(columns.size(), "n/a"),
                  "\t"),
        label_cell(prediction));
    if (on_volume) on_volume(decoder, status);
  });
  log_score(inputs, tally.summary(), labelled_count, flagged_count);
  return table;
}

}  // namespace boldloop
