#pragma once

#include "session/live/model_store.h"

namespace boldloop {

// Trains on a thread of its own. Whether that is due follows from the history, so a crash loses no
// training.
class BackgroundTrainer {
 public:
  // `post` runs a job on the event loop.
  BackgroundTrainer(const Study& study, Recorder& recorder, Publisher& publisher,
                    ModelStore& models, Post post);

  // Starts training if that is due. Before the training runs are over, it tries what it can of the
  // training to come, so that a fault shows at the first volume.
  void review();
  // Lets a training that failed be tried again.
  void forget_failure() { failed_set_.reset(); }

  [[nodiscard]] bool is_training() const { return is_training_; }

 private:
  [[nodiscard]] bool is_due(const TrainingSet& set) const;
  [[nodiscard]] TrainingData data_of(const TrainingSet& set) const;
  void take_mended_events();
  void train(const TrainingSet& set);
  void finish(const TrainingSet& set, std::optional<Model> model, const std::string& problem,
              double seconds);
  void try_plan(std::shared_ptr<const Model> base);

  const Study* study_;
  Recorder* recorder_;
  Publisher* publisher_;
  ModelStore* models_;
  Post post_;
  std::optional<TrainingSet> failed_set_;
  bool is_training_ = false, is_trying_ = false;
  unsigned tried_model_ = 0;
  std::jthread training_, trying_;
};

}  // namespace boldloop
