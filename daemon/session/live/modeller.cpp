#include "session/live/modeller.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "base/error.h"
#include "base/gzip.h"
#include "decode/doubts.h"
#include "decode/model_file.h"
#include "session/record/recorded_run.h"

namespace boldloop {

Modeller::Modeller(const Study& study, Ledger& ledger, Post post, std::function<void()> on_idle)
    : study_(&study), ledger_(&ledger), post_(std::move(post)), on_idle_(std::move(on_idle)) {
  if (study.first_model) load_if_new(*study.first_model);
  const auto latest = model(static_cast<int>(ledger.history().models.size()));
  if (!latest) return;
  Model adapted = *latest;
  study.adapt(adapted);
  if (adapted.reference.regions == latest->reference.regions &&
      adapted.reference.control_regions == latest->reference.control_regions)
    return;
  spdlog::warn("the regions have changed. The new ones count from the next run on.");
  load(std::move(adapted));
}

// Resuming with the same model must not undo what has been trained or loaded since.
void Modeller::load_if_new(const Model& given) {
  const auto checksum_of = [](Model bare) {
    bare.reference.regions = bare.reference.control_regions = {};
    return crc32_of(serialise(bare)) | 1U;  // 0 stands for none.
  };
  const Entries& models = ledger_->history().models;
  auto number = static_cast<int>(models.size());
  while (number > 0 && models[number - 1]->record.model().given_crc32() == 0) --number;
  // Not by the recorded checksum, which is of the model in that release's format.
  const auto recorded = model(number);
  const std::uint32_t crc32 = checksum_of(given);
  if (!recorded || checksum_of(*recorded) != crc32) load(given, crc32);
}

std::shared_ptr<const Model> Modeller::model(int number) {
  if (number != cached_number_) cached_ = ledger_->history().model(number);
  cached_number_ = number;
  return cached_;
}

void Modeller::take_reference(Reference reference, int volume_index) {
  reference.slice_times_s = study_->settings.run.slice_times_s;
  const RunHistory& run = ledger_->history().runs.back();
  Model model =
      reference_model(std::move(reference), run.begin.tr_s(), study_->training, study_->settings);
  study_->adapt(model);
  // Training would refuse it only when the runs have been scanned.
  if (const auto& roi = study_->training.roi) place_mask(*roi, model.reference, MaskUse::kSearch);
  pb::ModelRecord record;
  record.set_reference_of_run(run.number);
  record.set_reference_volume(volume_index);
  record.mutable_news()->set_origin("reference");
  add(std::move(model), record, {});
}

void Modeller::load(Model model, std::uint32_t given_crc32) {
  pb::ModelRecord record;
  record.set_given_crc32(given_crc32);
  record.mutable_news()->set_origin("loaded");
  // It stands in for a model of the runs so far, so those are not trained on again unasked.
  add(std::move(model), record, training_set());
}

void Modeller::add(Model model, pb::ModelRecord record, const TrainingSet& set) {
  pb::ModelNews& news = *record.mutable_news();
  news.set_model(ledger_->history().models.size() + 1);
  news.mutable_classes()->Add(model.classes.begin(), model.classes.end());
  record.mutable_training_set()->insert(set.begin(), set.end());
  if (!model.classifiers.empty()) {
    news.set_accuracy(model.classifiers.front().training.accuracy());
    for (const std::string& doubt : doubts(model.classifiers.front().training))
      news.add_warnings(doubt);
  }
  pb::Record entry;
  *entry.mutable_model() = record;
  ledger_->record(std::move(entry), serialise(model));
  cached_ = std::make_shared<const Model>(std::move(model));
  cached_number_ = static_cast<int>(news.model());
  if (news.has_accuracy()) ledger_->publish(news);
}

Modeller::TrainingSet Modeller::training_set() const {
  const Settings& settings = study_->settings;
  TrainingSet set;
  if (settings.session.folder.empty()) return set;
  for (const RunHistory& run : ledger_->history().runs) {
    // A feedback run's labels are only what the participant was asked for.
    const bool is_wanted = run.begin.type() == kTrainingRun ||
                           (run.begin.type() == kFeedbackRun &&
                            settings.session.train_on_feedback && run.events(settings));
    if (is_wanted && run.is_kept()) set.emplace(run.number, run.volume_count);
  }
  return set;
}

bool Modeller::is_due(const TrainingSet& set) const {
  const History& history = ledger_->history();
  if (set.empty() || set == failed_set_) return false;
  if (history.wants_training) return true;
  if (study_->planned(history.next_planned_run()).type == kTrainingRun) return false;
  if (history.models.empty()) return true;
  const auto& last = history.models.back()->record.model().training_set();
  return set != TrainingSet(last.begin(), last.end());
}

void Modeller::review() {
  if (is_training_ || ledger_->history().is_running()) return;
  if (const TrainingSet set = training_set(); is_due(set)) train(set);
}

void Modeller::train(const TrainingSet& set) {
  const History& history = ledger_->history();
  TrainingData data = study_->training;
  Settings settings = study_->settings;
  if (const auto base = model(history.next_model())) {
    data.base = *base;
    if (data.classes.empty()) data.classes = base->classes;
  }
  for (const auto& [number, volume_count] : set) {
    RunHistory run = *history.run(number);
    run.entries = ledger_->entries_of(run);
    data.runs.push_back(recorded_run(run));
    data.events.push_back(
        run.events(settings).value_or(Events{fmt::format("the markers of run {}", number), {}}));
  }
  spdlog::info("training on {} runs", set.size());
  is_training_ = true;
  thread_ = std::jthread([this, set, data = std::move(data),
                          settings = std::move(settings)](const std::stop_token& stop) {
    const auto start = Clock::now();
    std::optional<Model> trained;
    std::string problem;
    try {
      Model model = train_model(data, settings, [&](auto, auto) {
        if (stop.stop_requested()) throw std::runtime_error("the daemon is stopping");
      });
      study_->adapt(model);
      trained = std::move(model);
    } catch (const std::exception& error) {
      problem = error.what();
    }
    post_([this, set, trained = std::move(trained), problem,
           seconds = to_ms(Clock::now() - start) / 1000]() mutable {
      finish(set, std::move(trained), problem, seconds);
    });
  });
}

void Modeller::finish(const TrainingSet& set, std::optional<Model> model,
                      const std::string& problem, double seconds) {
  is_training_ = false;
  if (model) {
    pb::ModelRecord record;
    pb::ModelNews& news = *record.mutable_news();
    news.set_origin("trained");
    news.set_training_s(seconds);
    for (const auto& [number, volume_count] : set) news.add_runs(number);
    spdlog::info("model {} is ready, from runs {} in {:.1f} s: cross-validated accuracy {:.3f}",
                 ledger_->history().models.size() + 1, fmt::join(news.runs(), ", "), seconds,
                 model->classifiers.front().training.accuracy());
    add(std::move(*model), record, set);
  } else {
    failed_set_ = set;
    ledger_->notify("training_failed",
                    problem + " Then exclude or redo a run, or load a model, with boldloop ctl.");
  }
  review();
  if (!is_training_) on_idle_();
}

}  // namespace boldloop
