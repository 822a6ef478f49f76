#include "session/live/model_store.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <ranges>

#include "base/error.h"
#include "base/gzip.h"
#include "decode/doubts.h"
#include "decode/model_file.h"
#include "preprocess/reference_finder.h"
#include "session/record/recorded_run.h"

namespace boldloop {

TrainingSet training_set(const History& history, const Settings& settings) {
  TrainingSet set;
  if (settings.session.folder.empty()) return set;
  for (const RunHistory& run : history.runs) {
    // A feedback run's labels are only what the participant was asked for.
    const bool is_wanted =
        run.type() == RunType::kTraining ||
        (run.type() == RunType::kFeedback && settings.session.train_on_feedback && run.events());
    if (is_wanted && run.is_kept() && !run.is_damaged) set.emplace(run.number, run.volume_count);
  }
  return set;
}

ModelStore::ModelStore(const Study& study, Recorder& recorder, Publisher& publisher)
    : study_(&study),
      recorder_(&recorder),
      publisher_(&publisher),
      first_own_(recorder.history().last_model + 1) {
  if (study.first_model) load_if_new(*study.first_model);
  if (history().last_void_model > 0 && history().next_model() == 0) rebuild_reference();
  revise();
}

// Resuming with the same model must not undo what has been trained or loaded since.
void ModelStore::load_if_new(const Model& given) {
  const auto checksum_of = [](Model bare) {
    bare.reference.regions = bare.reference.control_regions = {};
    return crc32_of(serialise(bare)) | 1U;  // 0 stands for none.
  };
  unsigned last_given = 0;
  for (const auto& [number, entry] : history().models) {
    if (number > history().last_void_model && entry->record.model().given_crc32() != 0)
      last_given = number;
  }
  // Not by the recorded checksum, which is of the model in that release's format.
  const auto recorded = model(last_given);
  pb::ModelRecord record;
  record.set_given_crc32(checksum_of(given));
  if (recorded && checksum_of(*recorded) == record.given_crc32()) return;
  record.mutable_news()->set_origin("loaded");
  // It stands in for a model of the runs so far, unless a correction is to be applied to them.
  const bool is_corrected = history().last_void_model > 0 && history().next_model() == 0;
  add(given, record, is_corrected ? TrainingSet() : training_set(history(), study_->settings));
}

void ModelStore::rebuild_reference() {
  const auto first = std::ranges::find_if(history().runs, &RunHistory::is_kept);
  if (first == history().runs.end()) return;
  RunHistory run = *first;
  run.entries = recorder_->entries_of(run);
  Reference reference = about(fmt::format("run {}", run.number), [&] {
    return find_reference(*recorded_run(run)(), study_->settings);
  });
  pb::ModelRecord record;
  record.set_rebuilt_from_run(run.number);
  record.mutable_news()->set_origin("reference");
  add(as_model(std::move(reference), run.begin.tr_s()), record, {});
}

void ModelStore::revise() {
  const unsigned number = history().next_model();
  if (number == 0 || number >= first_own_) return;
  const auto recorded = model(number);
  first_own_ = number;
  Model adapted = *recorded;
  study_->adapt(adapted);
  if (adapted.reference.regions == recorded->reference.regions &&
      adapted.reference.control_regions == recorded->reference.control_regions)
    return;
  spdlog::warn("the regions have changed. The new ones count from the next run on.");
  const pb::ModelRecord& before = history().model_record(number);
  pb::ModelRecord record;
  record.set_revises(number);
  *record.mutable_news() = before.news();
  add(std::move(adapted), record, {before.training_set().begin(), before.training_set().end()});
}

std::shared_ptr<const Model> ModelStore::model(unsigned number) {
  if (number != cached_number_) cached_ = history().model(number);
  cached_number_ = number;
  return cached_;
}

Model ModelStore::as_model(Reference reference, double tr_s) const {
  reference.slice_times_s = study_->settings.run.slice_times_s;
  Model model = reference_model(std::move(reference), tr_s, study_->training, study_->settings);
  study_->adapt(model);
  // Training would refuse it only when the runs have been scanned.
  if (const auto& roi = study_->training.roi) place_mask(*roi, model.reference, MaskUse::kSearch);
  return model;
}

void ModelStore::take_reference(Reference reference, int volume_index) {
  const RunHistory& run = history().runs.back();
  pb::ModelRecord record;
  record.set_reference_of_run(run.number);
  record.set_reference_volume(volume_index);
  record.mutable_news()->set_origin("reference");
  add(as_model(std::move(reference), run.begin.tr_s()), record, {});
}

void ModelStore::load(const Path& path) {
  Model model = read_model(path);
  about(path.string(), [&] { study_->adapt(model); });
  pb::ModelRecord record;
  record.mutable_news()->set_origin("loaded");
  // It stands in for a model of the runs so far, so those are not trained on again unasked.
  add(std::move(model), record, training_set(history(), study_->settings));
}

void ModelStore::take_trained(Model model, const TrainingSet& set, double seconds) {
  pb::ModelRecord record;
  pb::ModelNews& news = *record.mutable_news();
  news.set_origin("trained");
  news.set_training_s(seconds);
  for (const unsigned number : std::views::keys(set)) news.add_runs(number);
  add(std::move(model), record, set);
  spdlog::info("model {} is ready, from runs {} in {:.1f} s: cross-validated {}",
               history().last_model, fmt::join(news.runs(), ", "), seconds,
               describe_score(history().model_record(history().last_model).news()));
}

void ModelStore::add(Model model, pb::ModelRecord record, const TrainingSet& set) {
  pb::ModelNews& news = *record.mutable_news();
  news.set_model(history().last_model + 1);
  news.mutable_classes()->Assign(model.classes.begin(), model.classes.end());
  record.mutable_training_set()->insert(set.begin(), set.end());
  if (!model.readouts.empty()) {
    const TrainingRecord& training = model.readouts.front().training;
    const std::vector<std::string> warnings = doubts(training);
    if (training.regression) {
      news.set_correlation(training.regression->correlation);
      news.set_error(training.regression->error);
      news.set_target(model.settings.labels.target);
    } else {
      news.set_accuracy(training.accuracy());
    }
    news.set_is_unfit(is_unfit(training));
    news.mutable_warnings()->Assign(warnings.begin(), warnings.end());
  }
  pb::Record entry;
  *entry.mutable_model() = record;
  recorder_->record(std::move(entry), serialise(model));
  cached_ = std::make_shared<const Model>(std::move(model));
  cached_number_ = news.model();
  if (is_trained(news)) publisher_->publish(news);
}

}  // namespace boldloop
