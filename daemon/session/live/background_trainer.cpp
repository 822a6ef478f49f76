#include "session/live/background_trainer.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <ranges>

#include "session/record/recorded_run.h"
#include "session/setup/correction.h"
#include "session/setup/preflight.h"

namespace boldloop {

BackgroundTrainer::BackgroundTrainer(const Study& study, Recorder& recorder, Publisher& publisher,
                                     ModelStore& models, Post post)
    : study_(&study),
      recorder_(&recorder),
      publisher_(&publisher),
      models_(&models),
      post_(std::move(post)) {}

bool BackgroundTrainer::is_due(const TrainingSet& set) const {
  const History& history = recorder_->history();
  if (set.empty() || set == failed_set_) return false;
  if (history.wants_training) return true;
  if (study_->plan.at(history.next_planned_run()).type == RunType::kTraining ||
      !wants_classifier(*study_))
    return false;
  const auto& last = history.model_record(history.next_model()).training_set();
  return set != TrainingSet(last.begin(), last.end());
}

void BackgroundTrainer::review() {
  const History& history = recorder_->history();
  if (is_training_) return;
  const bool is_ahead =
      history.is_running() ? history.runs.back().type() == RunType::kTraining
                           : study_->plan.at(history.next_planned_run()).type == RunType::kTraining;
  const unsigned base =
      history.is_running() ? history.runs.back().begin.model() : history.next_model();
  // Once, or once more for a reference that replaces an abandoned one.
  const bool is_new = tried_model_ == 0 || (history.model_record(base).reference_of_run() >
                                            history.model_record(tried_model_).reference_of_run());
  if (is_ahead && base > history.last_void_model && is_new && !is_trying_) {
    tried_model_ = base;
    try_plan(models_->model(base));
  }
  if (history.is_running()) return;
  if (const TrainingSet set = training_set(history, study_->settings); is_due(set)) train(set);
}

void BackgroundTrainer::try_plan(std::shared_ptr<const Model> base) {
  if (!base) return;
  is_trying_ = true;
  trying_ = std::jthread([this, base = std::move(base)] {
    std::string problem;
    try {
      preflight_training(*study_, *base);
    } catch (const std::exception& error) {
      problem = error.what();
    }
    post_([this, problem] {
      is_trying_ = false;
      if (problem.empty()) return;
      publisher_->notify(NoticeKind::kBadPlan,
                         fmt::format("training will fail: {} Correct the config, and start the "
                                     "daemon again after this run. The runs so far are kept.",
                                     problem));
    });
  });
}

void BackgroundTrainer::take_mended_events() {
  const auto correction = find_mended_events(recorder_->history(), *study_);
  if (!correction) return;
  pb::Record record;
  *record.mutable_correction() = *correction;
  recorder_->record(std::move(record));
  publisher_->notify(NoticeKind::kCorrected,
                     fmt::format("training uses the files as they are now, which changes {}.",
                                 fmt::join(correction->changes(), "; ")));
}

TrainingData BackgroundTrainer::data_of(const TrainingSet& set) const {
  TrainingData data = study_->training;
  if (const auto base = models_->next()) {
    data.base = *base;
    if (data.classes.empty()) data.classes = base->classes;
  }
  for (const unsigned number : std::views::keys(set)) {
    RunHistory run = *recorder_->history().run(number);
    run.entries = recorder_->entries_of(run);
    data.runs.push_back(recorded_run(run));
    data.events.push_back(
        run.events().value_or(Events{fmt::format("the markers of run {}", number), {}}));
  }
  return data;
}

void BackgroundTrainer::train(const TrainingSet& set) {
  TrainingData data;
  try {
    take_mended_events();
    data = data_of(set);
  } catch (const std::exception& error) {
    finish(set, std::nullopt, error.what(), 0);
    return;
  }
  spdlog::info("training on {} runs", set.size());
  is_training_ = true;
  training_ = std::jthread([this, set, data = std::move(data)](const std::stop_token& stop) {
    const auto start = Clock::now();
    std::optional<Model> trained;
    std::string problem;
    try {
      Model model = train_model(data, study_->settings, [&](auto, auto) {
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

void BackgroundTrainer::finish(const TrainingSet& set, std::optional<Model> model,
                               const std::string& problem, double seconds) {
  is_training_ = false;
  if (model) {
    models_->take_trained(std::move(*model), set, seconds);
    return;
  }
  failed_set_ = set;
  publisher_->notify(NoticeKind::kTrainingFailed,
                     problem +
                         " Then exclude or redo a run, or load a model, with boldloop ctl; or "
                         "correct the config and start the daemon again.");
}

}  // namespace boldloop
