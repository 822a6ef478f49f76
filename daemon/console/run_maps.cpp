#include "console/run_maps.h"

#include <Eigen/LU>

namespace boldloop {
namespace {

constexpr int kFewestMappedVolumes = 10;

}  // namespace

void RunMaps::add(const Eigen::Ref<const Eigen::ArrayXf>& values, double time_s,
                  double task_response) {
  if (count_++ == 0) {
    products_.setZero(values.size(), 3);
    squares_.setZero(values.size());
  }
  const Eigen::Vector3d regressors(1, time_s / 60, task_response);
  gram_ += regressors * regressors.transpose();
  for (int i = 0; i < 3; ++i) products_.col(i).array() += regressors[i] * values.cast<double>();
  squares_ += values.cast<double>().square();
}

// The ridge serves until the task has begun.
Eigen::Matrix3d RunMaps::inverse_gram() const {
  return (gram_ + Eigen::Matrix3d(Eigen::Vector3d(0, 0, 1e-6).asDiagonal())).inverse();
}

Eigen::ArrayXd RunMaps::noise_deviations() const {
  const Eigen::ArrayXd explained =
      ((products_ * inverse_gram()).array() * products_.array()).rowwise().sum();
  return ((squares_ - explained) / (count_ - 3)).max(1e-12).sqrt();
}

Eigen::ArrayXf RunMaps::task_t_values() const {
  if (count_ < kFewestMappedVolumes) return {};
  const Eigen::Matrix3d inverse = inverse_gram();
  return ((products_ * inverse.col(2)).array() / (std::sqrt(inverse(2, 2)) * noise_deviations()))
      .cast<float>();
}

Eigen::ArrayXf RunMaps::temporal_snrs() const {
  if (count_ < kFewestMappedVolumes) return {};
  return (products_.col(0).array() / count_ / noise_deviations()).cast<float>();
}

}  // namespace boldloop
