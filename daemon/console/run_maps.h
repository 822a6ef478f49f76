#pragma once

#include <Eigen/Core>

namespace boldloop {

// Each voxel's least-squares fit of a level, a linear drift and the task, kept as sums.
class RunMaps {
 public:
  void add(const Eigen::Ref<const Eigen::ArrayXf>& values, double time_s, double task_response);

  // Both are empty while there are too few volumes.
  [[nodiscard]] Eigen::ArrayXf task_t_values() const;
  [[nodiscard]] Eigen::ArrayXf temporal_snrs() const;

 private:
  [[nodiscard]] Eigen::Matrix3d inverse_gram() const;
  [[nodiscard]] Eigen::ArrayXd noise_deviations() const;

  int count_ = 0;
  Eigen::Matrix3d gram_ = Eigen::Matrix3d::Zero();
  Eigen::MatrixX3d products_;
  Eigen::ArrayXd squares_;
};

}  // namespace boldloop
