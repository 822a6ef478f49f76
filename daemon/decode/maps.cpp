#include "decode/maps.h"

#include "decode/probability.h"

namespace boldloop {

Eigen::MatrixXf class_contrasts(int class_count) {
  Eigen::MatrixXf contrasts = Eigen::MatrixXf::Zero(pair_count(class_count), class_count);
  for_each_pair(class_count, [&](int pair, int first, int second) {
    contrasts(pair, first) = 1;
    contrasts(pair, second) = -1;
  });
  return contrasts / (class_count - 1);
}

Eigen::MatrixXf class_weight_maps(const SvmWeights& weights, int class_count) {
  Eigen::MatrixXf maps = weights.weights * class_contrasts(class_count);
  if (weights.is_rbf()) {
    const auto gamma = static_cast<float>(weights.gamma);
    const Eigen::VectorXf slopes =
        2 * gamma * (-gamma * weights.support_vectors.colwise().squaredNorm()).array().exp();
    maps = weights.support_vectors * (slopes.asDiagonal() * maps);
  }
  if (weights.projection.size() > 0) maps = weights.projection * maps;
  return (weights.gain * static_cast<float>(weights.slope / 100)).matrix().asDiagonal() * maps;
}

}  // namespace boldloop
