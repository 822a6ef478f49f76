#pragma once

#include "session/script/script_file.h"
#include "session/setup/arm_assignment.h"
#include "session/setup/screen.h"
#include "train/train.h"

namespace boldloop {

// A session's config with every file that it names, read and checked before the scanner starts.
struct Study {
  using ImageReader = std::function<NamedImage(const Path&)>;

  Study(Assignments user, const ImageReader& read_image);
  // Every run is decoded with this model and schedule, and nothing is recorded.
  Study(Assignments user, Model model, std::optional<Events> events);

  // Puts the config's regions into a model, and refuses one that the session could not use.
  void adapt(Model& model) const;
  // The names that mean rest under this model, which may be null.
  [[nodiscard]] const std::vector<std::string>& rest_names(const Model* model) const;

  Assignments user;
  Settings settings;  // The user's, on top of the first model's.
  pb::Opening opening;
  SessionPlan plan;
  ArmAssignment arms;
  Screen screen;
  std::optional<ScriptFile> script;
  TrainingData training;  // With no runs.
  std::vector<NamedImage> regions, control_regions;
  std::optional<Model> first_model;

 private:
  void read_script();
};

}  // namespace boldloop
