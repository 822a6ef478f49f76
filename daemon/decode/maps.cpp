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

std::vector<std::string> map_names(const Model& model) {
  return is_regression(model.settings) ? std::vector{model.settings.labels.target} : model.classes;
}

Eigen::MatrixXf weight_maps(const Model& model, const SvmWeights& weights) {
  Eigen::MatrixXf maps = weights.weights;
  if (!model.classes.empty()) maps = maps * class_contrasts(static_cast<int>(model.classes.size()));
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
