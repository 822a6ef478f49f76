#pragma once

#include "design/events.h"
#include "train/measure.h"

namespace boldloop {

// Offline, as in the papers, an artifact counts like any other volume.
inline bool is_sound(const Measurement& volume, const Settings& settings) {
  return settings.offline.whole_run ? has_prediction(volume.status) : volume.status == Status::kOk;
}

// Some volumes of a run, laid out for a GLM.
class WholeRun {
 public:
  WholeRun(const MeasuredRun& run, std::vector<int> volumes, const Model& model);

  [[nodiscard]] Eigen::VectorXd response(const Event& event) const;
  // These regressors, then the nuisance.
  [[nodiscard]] Eigen::MatrixXd design(const Eigen::MatrixXd& task) const;

  // Volumes by voxels, in per cent of each voxel's mean.
  [[nodiscard]] const Eigen::MatrixXf& change() const { return change_; }

 private:
  const Model* model_;
  std::vector<int> volumes_;
  Eigen::MatrixXf change_;
  Eigen::MatrixXd nuisance_;
};

}  // namespace boldloop
