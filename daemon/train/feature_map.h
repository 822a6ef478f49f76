#pragma once

#include "base/settings.h"
#include "train/samples.h"

namespace boldloop {

// From a sample's features to the SVM's input: voxel selection, standardisation, then PCA.
struct FeatureMap {
  std::vector<int> selected;  // Indices into the features, ascending.
  Eigen::ArrayXf mean, gain;
  Eigen::MatrixXf projection;  // Selected features by components; empty without PCA.

  // One column for each sample.
  [[nodiscard]] Eigen::MatrixXf apply(const Samples& samples, const Subset& subset) const;
};

// Looks at the training samples alone.
FeatureMap fit_feature_map(const Samples& samples, const Subset& train, const Settings& settings);

Eigen::Index selected_count(const Samples& samples, const Settings& settings);

// The inner products of the columns.
Eigen::MatrixXf gram_matrix(const Eigen::MatrixXf& columns);

}  // namespace boldloop
