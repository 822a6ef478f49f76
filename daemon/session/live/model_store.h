#pragma once

#include "session/live/publisher.h"
#include "session/setup/study.h"

namespace boldloop {

using TrainingSet = std::map<unsigned, unsigned>;  // Runs and their volume counts.

// The runs that there are to train on.
TrainingSet training_set(const History& history, const Settings& settings);

// A session's models: a reference from its first sound volume, a loaded one, or a trained one. Each
// is recorded as it comes.
class ModelStore {
 public:
  // Takes in the study's own model, and makes the reference again if a correction has voided it.
  ModelStore(const Study& study, Recorder& recorder, Publisher& publisher);

  // Each throws if the study cannot use the model.
  void take_reference(Reference reference, int volume_index);
  void load(const Path& path);
  void take_trained(Model model, const TrainingSet& set, double seconds);

  // Gives the next run's model the study's regions, if it was made with others.
  void revise();

  // By number; null for 0.
  std::shared_ptr<const Model> model(unsigned number);
  std::shared_ptr<const Model> next() { return model(history().next_model()); }

 private:
  [[nodiscard]] const History& history() const { return recorder_->history(); }
  void load_if_new(const Model& given);
  void rebuild_reference();
  [[nodiscard]] Model as_model(Reference reference, double tr_s) const;
  void add(Model model, pb::ModelRecord record, const TrainingSet& set);

  const Study* study_;
  Recorder* recorder_;
  Publisher* publisher_;
  unsigned first_own_;  // From this number on, models have the study's regions.
  unsigned cached_number_ = 0;
  std::shared_ptr<const Model> cached_;
};

}  // namespace boldloop
