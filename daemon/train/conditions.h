#pragma once

#include "train/samples.h"

namespace boldloop {

// Volumes grouped by what was on, which splits each voxel's variance into signal and noise.
class Conditions {
 public:
  // With `has_background`, the unlabelled volumes around the samples tell of the noise too.
  Conditions(const Samples& samples, const Subset& train, bool has_background);

  // Over the samples.
  [[nodiscard]] const Eigen::ArrayXf& mean() const { return mean_; }
  // Of the class means or, for regression, of the line that fits the values.
  [[nodiscard]] const Eigen::ArrayXf& signal_variance() const { return signal_variance_; }
  // Within conditions.
  [[nodiscard]] const Eigen::ArrayXf& noise_variance() const { return noise_variance_; }

  // These features of each volume, less its condition's mean. Many volumes are thinned out.
  [[nodiscard]] Eigen::MatrixXf residuals(const std::vector<int>& selected) const;

 private:
  void fit_line(const Eigen::ArrayXd& values);

  std::vector<std::vector<const Eigen::ArrayXf*>> groups_;  // The classes come first.
  Eigen::ArrayXf mean_, signal_variance_, noise_variance_;
  Eigen::ArrayXf values_, slopes_;  // For regression: centred, and for each feature.
  Eigen::Index volume_count_ = 0;
};

}  // namespace boldloop
