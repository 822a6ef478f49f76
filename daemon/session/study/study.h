#pragma once

#include "session/record/history.h"
#include "train/train.h"

namespace boldloop {

// A session's config with every file that it names, read and checked before the scanner starts.
class Study {
 public:
  using ImageReader = std::function<NamedImage(const Path&)>;

  Study(Assignments user, const ImageReader& read_image);
  // Every run is decoded with this model and schedule.
  Study(Assignments user, Model model, std::optional<Events> events);

  // The plan's run of this number, from 1. Past the plan's end it is an unplanned one.
  [[nodiscard]] PlannedRun planned(int number) const;
  // Absent without a file. It may throw if it has to read the file again for this TR.
  [[nodiscard]] std::optional<Events> events_for(const PlannedRun& run, double tr_s) const;
  // Without reading a file. While the TR is unknown, it is 0, and times in volumes stand as
  // seconds.
  [[nodiscard]] Events known_events(const PlannedRun& run) const;
  [[nodiscard]] double known_tr_s() const { return events_tr_s_; }
  // What the donor's signal was in the same feedback run.
  [[nodiscard]] std::vector<double> donor_signal(int feedback_run_index) const;

  // Puts the config's regions into a model, and refuses one that the session could not use.
  void adapt(Model& model) const;
  // Refuses a name that cannot be the target.
  void check_target(const std::string& name, const Model* model) const;

  Assignments user;
  Settings settings;
  pb::Opening opening;
  TrainingData training;  // With no runs.
  std::optional<Model> first_model;

 private:
  void carry_over(const History& previous);
  std::vector<pb::Arm> choose_arm();
  void read_donor(bool is_needed);
  void read_schedules();
  void check_masks() const;
  void check_feedback(const std::vector<pb::Arm>& possible_arms) const;
  void check_plan() const;
  void check_targets(const Model* model) const;
  void check_class(const std::string& name, const Model* model) const;

  std::vector<NamedImage> regions_, control_regions_;
  std::map<Path, Events> events_;  // The session's own under the empty path.
  double events_tr_s_ = 0;         // 0 if they were read before the TR was known.
  std::vector<std::vector<double>> donor_signals_;
};

}  // namespace boldloop
