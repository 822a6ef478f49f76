#pragma once

#include "design/schedule.h"

#include <Eigen/Core>

namespace boldloop {

// The causal stage for a model of trials: each voxel's t value for a trial that has just ended.
// The trial has one regressor, and all others share a second (Mumford et al. 2012).
class TrialResponses {
 public:
  TrialResponses(Settings::Glm glm, double tr_s, Eigen::Index voxel_count);

  // Takes each volume's change in turn. True if it ends a trial of which enough was seen.
  bool push(const Eigen::ArrayXf& change, int volume_index, bool is_sound,
            const Schedule& schedule);

  void forget();

  [[nodiscard]] const Eigen::ArrayXf& t_values() const { return t_values_; }

 private:
  void remember(const Eigen::ArrayXf& change, int volume_index);
  bool estimate(int trial, int last_volume, const Schedule& schedule);
  [[nodiscard]] int slot_of(int volume_index) const {
    return volume_index % static_cast<int>(volumes_.size());
  }

  Settings::Glm glm_;
  double tr_s_;
  Eigen::ArrayXi volumes_;   // The sound volume in each slot of a ring.
  Eigen::MatrixXf changes_;  // Voxels by slots.
  Eigen::MatrixX2f design_;
  Eigen::VectorXf weights_;
  Eigen::ArrayXf noise_variance_, t_values_;
  int step_count_ = 0;
};

}  // namespace boldloop
