#pragma once

#include "session/live/ledger.h"

namespace boldloop {

// Gives a session its models: a reference from its first sound volume, a loaded one, or one that it
// trains in the background. Whether training is due follows from the history, so a crash loses
// none.
class Modeller {
 public:
  // `on_idle` is called on the event loop when a training has ended.
  Modeller(const Study& study, Ledger& ledger, Post post, std::function<void()> on_idle);

  // Each throws if the study cannot use the model.
  void take_reference(Reference reference, int volume_index);
  void load(Model model, std::uint32_t given_crc32 = 0);

  // Starts training if that is due, and no run is going on.
  void review();
  // Lets a training that failed be tried again.
  void forget_failure() { failed_set_.reset(); }

  [[nodiscard]] bool is_training() const { return is_training_; }
  [[nodiscard]] bool has_training_runs() const { return !training_set().empty(); }
  // By number; null for 0.
  std::shared_ptr<const Model> model(int number);

 private:
  using TrainingSet = std::map<unsigned, unsigned>;  // Runs and their volume counts.

  [[nodiscard]] TrainingSet training_set() const;
  [[nodiscard]] bool is_due(const TrainingSet& set) const;
  void load_if_new(const Model& given);
  void train(const TrainingSet& set);
  void finish(const TrainingSet& set, std::optional<Model> model, const std::string& problem,
              double seconds);
  void add(Model model, pb::ModelRecord record, const TrainingSet& set);

  const Study* study_;
  Ledger* ledger_;
  Post post_;
  std::function<void()> on_idle_;
  int cached_number_ = 0;
  std::shared_ptr<const Model> cached_;
  std::optional<TrainingSet> failed_set_;
  bool is_training_ = false;
  std::jthread thread_;
};

}  // namespace boldloop
