#include "train/feature_map.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <numeric>

namespace boldloop {
namespace {

// A change below this, as a share of the baseline, is rounding and not signal.
constexpr float kFlatDeviation = 1e-6F;
// Single precision leaves nothing but rounding in directions weaker than this.
constexpr double kNegligibleVariance = 1e-6;

struct VoxelStatistics {
  Eigen::ArrayXf mean, variance;
  Eigen::ArrayXf explained;  // The share of the variance between classes, which ranks as F does.
};

VoxelStatistics voxel_statistics(const Samples& samples, const Subset& train) {
  const Eigen::ArrayXf& origin = samples.features[train.front()];  // Keeps the sums well scaled.
  Eigen::ArrayXXf sums = Eigen::ArrayXXf::Zero(origin.size(), samples.class_count);
  Eigen::ArrayXf squares = Eigen::ArrayXf::Zero(origin.size());
  for (const int sample : train) {
    sums.col(samples.info[sample].class_index) += samples.features[sample] - origin;
    squares += (samples.features[sample] - origin).square();
  }
  const Eigen::ArrayXf sizes =
      class_sizes(samples.classes_of(train), samples.class_count).cast<float>();
  const float count = sizes.sum();
  const Eigen::ArrayXf mean = sums.rowwise().sum() / count;
  const Eigen::ArrayXf variance = (squares / count - mean.square()).max(0);
  Eigen::ArrayXf between = -mean.square();
  for (int c = 0; c < samples.class_count; ++c)
    between += sums.col(c).square() / (sizes[c] * count);
  return {mean + origin, variance,
          (variance > kFlatDeviation * kFlatDeviation).select(between / variance, 0)};
}

std::vector<int> highest(const Eigen::ArrayXf& scores, Eigen::Index count) {
  std::vector<int> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::nth_element(order, order.begin() + count - 1, {},
                           [&](int i) { return std::pair(-scores[i], i); });
  order.resize(count);
  std::ranges::sort(order);
  return order;
}

// The fewest axes that hold `share` of the variance, found from the smaller side of the data.
Eigen::MatrixXf principal_axes(const Eigen::MatrixXf& centred, double share) {
  const bool is_tall = centred.rows() > centred.cols();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
      (is_tall ? gram_matrix(centred) : gram_matrix(centred.transpose())).cast<double>());
  const Eigen::ArrayXd variances = solver.eigenvalues().reverse();
  const double wanted = share * variances.sum();
  Eigen::Index count = 1;
  for (double held = variances[0]; count < variances.size() && held < wanted &&
                                   variances[count] > kNegligibleVariance * variances[0];) {
    held += variances[count++];
  }
  Eigen::MatrixXf axes = solver.eigenvectors().rightCols(count).rowwise().reverse().cast<float>();
  if (is_tall) axes = centred * axes;
  for (auto axis : axes.colwise()) axis.normalize();
  return axes;
}

}  // namespace

Eigen::MatrixXf gram_matrix(const Eigen::MatrixXf& columns) {
  Eigen::MatrixXf lower = Eigen::MatrixXf::Zero(columns.cols(), columns.cols());
  lower.selfadjointView<Eigen::Lower>().rankUpdate(columns.transpose());
  return lower.selfadjointView<Eigen::Lower>();
}

Eigen::Index selected_count(const Samples& samples, const Settings& settings) {
  const Eigen::Index all = samples.features.front().size();
  return settings.select.scheme == "top" ? std::min<Eigen::Index>(settings.select.count, all) : all;
}

Eigen::MatrixXf FeatureMap::apply(const Samples& samples, const Subset& subset) const {
  Eigen::MatrixXf inputs(selected.size(), subset.size());
  for (Eigen::Index i = 0; i < inputs.cols(); ++i) {
    inputs.col(i) = (samples.features[subset[i]](selected) - mean) * gain;
  }
  if (projection.size() == 0) return inputs;
  return projection.transpose() * inputs;
}

FeatureMap fit_feature_map(const Samples& samples, const Subset& train, const Settings& settings) {
  const VoxelStatistics statistics = voxel_statistics(samples, train);
  FeatureMap map;
  map.selected = highest(statistics.explained, selected_count(samples, settings));
  map.mean = statistics.mean(map.selected);
  const Eigen::ArrayXf deviation = statistics.variance(map.selected).sqrt();
  map.gain = (deviation > kFlatDeviation).select(deviation.inverse(), 0);
  if (settings.features.pca_variance > 0) {
    map.projection = principal_axes(map.apply(samples, train), settings.features.pca_variance);
  }
  return map;
}

}  // namespace boldloop
