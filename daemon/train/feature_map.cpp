#include "train/feature_map.h"

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "train/activations.h"
#include "train/algebra.h"
#include "train/conditions.h"

namespace boldloop {
namespace {

// Changes of a millionth of the baseline are rounding and not signal.
constexpr float kFlatVariance = 1e-12F;
// Single precision leaves nothing but rounding in directions weaker than this.
constexpr double kNegligibleVariance = 1e-6;
// How far the noise's covariance is pulled towards its diagonal.
constexpr float kShrinkage = 0.25F;
// The RBF kernel has to whiten each live volume, at a cost that is the square of this.
constexpr Eigen::Index kMaxWhitenedRbfInputs = 2000;

// Voxels that tell the classes apart well may carry larger weights.
Eigen::ArrayXf weighted_gain(const Eigen::ArrayXf& f_ratio, const Eigen::ArrayXf& noise_variance) {
  return (f_ratio / std::max(f_ratio.mean(), kFlatVariance) / noise_variance).sqrt();
}

// To [-1, 1]. Components are only stretched, since neither kernel's decisions depend on the origin.
void scale_to_range(FeatureMap& map) {
  const Eigen::ArrayXf low = map.train_inputs.rowwise().minCoeff();
  const Eigen::ArrayXf high = map.train_inputs.rowwise().maxCoeff();
  const Eigen::ArrayXf stretch = (high > low).select(2 / (high - low), 0);
  if (map.axes.size() > 0) {
    map.axes *= stretch.matrix().asDiagonal();
  } else {
    map.train_inputs.colwise() -= ((low + high) / 2).matrix();
    map.mean += (high > low).select((low + high) / 2 / map.gain, 0);
    map.gain *= stretch;
  }
  map.train_inputs.array().colwise() *= stretch;
}

Whitener fit_whitener(const FeatureMap& map, const Conditions& conditions) {
  Eigen::MatrixXf noise = map.gain.matrix().asDiagonal() * conditions.residuals(map.selected);
  if (map.axes.size() > 0) noise = product(map.axes, Way::kTransposed, noise);
  noise *= std::sqrt((1 - kShrinkage) / kShrinkage / static_cast<float>(noise.cols()));
  return Whitener(std::move(noise));
}

}  // namespace

Eigen::MatrixXf principal_axes(const Eigen::MatrixXf& centred, double share) {
  const bool is_tall = centred.rows() > centred.cols();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
      gram_matrix(centred, is_tall ? Way::kAsIs : Way::kTransposed).cast<double>());
  const Eigen::ArrayXd variances = solver.eigenvalues().reverse();
  const double wanted = share * variances.sum();
  Eigen::Index count = 1;
  for (double held = variances[0]; count < variances.size() && held < wanted &&
                                   variances[count] > kNegligibleVariance * variances[0];) {
    held += variances[count++];
  }
  Eigen::MatrixXf axes = solver.eigenvectors().rightCols(count).rowwise().reverse().cast<float>();
  if (is_tall) axes = product(centred, Way::kAsIs, axes);
  for (auto axis : axes.colwise()) axis.normalize();
  return axes;
}

Eigen::Index selected_count(const Samples& samples, const Subset& train, const Settings& settings) {
  if (selects_by_glm(settings))
    return std::ssize(samples.activations->select(samples, train, settings).voxels);
  const Eigen::Index all = samples.features.front().size();
  return settings.select.scheme == "top" ? std::min<Eigen::Index>(settings.select.count, all) : all;
}

Eigen::MatrixXf FeatureMap::apply(const Samples& samples, const Subset& subset) const {
  Eigen::MatrixXf inputs(selected.size(), subset.size());
  for (Eigen::Index i = 0; i < inputs.cols(); ++i) {
    inputs.col(i) = (samples.features[subset[i]](selected) - mean) * gain;
  }
  if (axes.size() > 0) inputs = product(axes, Way::kTransposed, inputs);
  return whitener.apply(std::move(inputs));
}

Eigen::MatrixXf FeatureMap::on_voxels(const Eigen::MatrixXf& weights) const {
  Eigen::MatrixXf unwhitened = whitener.apply_transposed(weights);
  if (axes.size() == 0) return unwhitened;
  return product(axes, Way::kAsIs, unwhitened);
}

Eigen::MatrixXf FeatureMap::projection() const {
  if (whitener.is_identity()) return axes;
  return on_voxels(Eigen::MatrixXf::Identity(train_inputs.rows(), train_inputs.rows()));
}

FeatureMap fit_feature_map(const Samples& samples, const Subset& train, const Settings& settings) {
  const bool whitens = settings.features.whiten;
  const Conditions conditions(samples, train, whitens);
  const Eigen::ArrayXf variance = conditions.signal_variance() + conditions.noise_variance();
  const Eigen::ArrayXf noise_variance = conditions.noise_variance().max(kFlatVariance);
  const Eigen::ArrayXf f_ratio =
      (variance > kFlatVariance).select(conditions.signal_variance() / noise_variance, 0);
  FeatureMap map;
  map.selected = selects_by_glm(settings)
                     ? samples.activations->select(samples, train, settings).voxels
                     : highest(f_ratio, selected_count(samples, train, settings));
  map.mean = conditions.mean()(map.selected);
  if (whitens) {
    map.gain = weighted_gain(f_ratio(map.selected), noise_variance(map.selected));
  } else if (settings.features.scaling == "none") {
    map.gain.setOnes(map.mean.size());
  } else {
    map.gain = (variance > kFlatVariance).select(variance.rsqrt(), 0).eval()(map.selected);
  }
  map.train_inputs = map.apply(samples, train);
  if (settings.features.pca_variance > 0) {
    map.axes = principal_axes(map.train_inputs, settings.features.pca_variance);
    map.train_inputs = product(map.axes, Way::kTransposed, map.train_inputs);
  }
  if (!whitens && settings.features.scaling == "range") scale_to_range(map);
  if (!whitens) return map;
  if (settings.svm.kernel != "rbf" || map.train_inputs.rows() <= kMaxWhitenedRbfInputs) {
    map.whitener = fit_whitener(map, conditions);
    map.train_inputs = map.whitener.apply(std::move(map.train_inputs));
  }
  // As long as standardised voxels are, so that C and gamma mean much the same either way.
  const float length2 = map.train_inputs.colwise().squaredNorm().mean();
  const float scale =
      length2 > 0 ? std::sqrt(static_cast<float>(map.selected.size()) / length2) : 1;
  map.gain *= scale;
  map.train_inputs *= scale;
  return map;
}

}  // namespace boldloop
