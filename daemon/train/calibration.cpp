#include "train/calibration.h"

#include <boost/math/tools/minima.hpp>

#include "decode/probability.h"
#include "train/samples.h"

namespace boldloop {

Calibration calibrate(const Eigen::MatrixXf& decisions, const std::vector<int>& classes,
                      int class_count) {
  constexpr double kMinSlope = 1e-3, kMaxSlope = 100;
  constexpr int kBits = 10;
  const auto count = static_cast<double>(classes.size());
  const Eigen::ArrayXd weights = class_weights(classes, class_count) / count;
  // As in Platt's method, a little doubt in the labels keeps a perfect score from meaning
  // certainty.
  const double doubt = class_count / (count + class_count);
  Eigen::ArrayXd probabilities(class_count);
  const auto loss_at = [&](double log_slope) {
    double loss = 0;
    for (Eigen::Index i = 0; i < decisions.cols(); ++i) {
      couple(decisions.col(i), std::exp(log_slope), probabilities);
      probabilities = probabilities.log();
      loss -= weights[classes[i]] *
              (((1 - doubt) * probabilities[classes[i]]) + (doubt * probabilities.mean()));
    }
    return loss;
  };
  const auto [log_slope, loss] = boost::math::tools::brent_find_minima(loss_at, std::log(kMinSlope),
                                                                       std::log(kMaxSlope), kBits);
  return {std::exp(log_slope), loss};
}

Eigen::VectorXf midpoints(const Eigen::MatrixXf& decisions, const std::vector<int>& classes,
                          int class_count) {
  const Eigen::ArrayXf sizes = class_sizes(classes, class_count).cast<float>();
  Eigen::MatrixXf means = Eigen::MatrixXf::Zero(decisions.rows(), class_count);
  for (int i = 0; i < decisions.cols(); ++i)
    means.col(classes[i]) += decisions.col(i) / sizes[classes[i]];
  Eigen::VectorXf middles(decisions.rows());
  for_each_pair(class_count, [&](int pair, int a, int b) {
    middles[pair] = (means(pair, a) + means(pair, b)) / 2;
  });
  return middles;
}

Eigen::VectorXf shift_for_rare_classes(const Eigen::MatrixXf& decisions,
                                       const std::vector<int>& classes, int class_count) {
  const Eigen::ArrayXf sizes = class_sizes(classes, class_count).cast<float>();
  Eigen::VectorXf shift = midpoints(decisions, classes, class_count);
  for_each_pair(class_count, [&](int pair, int a, int b) {
    shift[pair] *= std::abs(sizes[a] - sizes[b]) / std::max(sizes[a], sizes[b]);
  });
  return shift;
}

}  // namespace boldloop
