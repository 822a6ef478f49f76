#pragma once

#include "base/settings.h"
#include "train/samples.h"
#include "train/whitener.h"

namespace boldloop {

// From a sample's features to the SVM's input: voxel selection, scaling, PCA, then whitening.
struct FeatureMap {
  std::vector<int> selected;  // Indices into the features, ascending.
  Eigen::ArrayXf mean, gain;
  Eigen::MatrixXf axes;  // Selected features by components; empty without PCA.
  Whitener whitener;
  Eigen::MatrixXf train_inputs;  // What apply() gives for the samples that it was fitted on.

  // One column for each sample.
  [[nodiscard]] Eigen::MatrixXf apply(const Samples& samples, const Subset& subset) const;

  // From weights on the SVM's input to weights on the scaled voxels.
  [[nodiscard]] Eigen::MatrixXf on_voxels(const Eigen::MatrixXf& weights) const;

  // Scaled voxels by inputs; empty if they are the same.
  [[nodiscard]] Eigen::MatrixXf projection() const;
};

// Looks at the training samples alone, and at the volumes that they own.
FeatureMap fit_feature_map(const Samples& samples, const Subset& train, const Settings& settings);

Eigen::Index selected_count(const Samples& samples, const Subset& train, const Settings& settings);

// The fewest axes that hold `share` of the variance, found from the smaller side of the data.
Eigen::MatrixXf principal_axes(const Eigen::MatrixXf& centred, double share);

// If not, a map holds for any other labelling of the same samples.
inline bool map_sees_labels(const Settings& settings) {
  return settings.select.scheme != "none" || settings.features.whiten;
}

}  // namespace boldloop
