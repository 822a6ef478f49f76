#pragma once

#include <Eigen/Core>
#include <vector>

namespace boldloop {

// Indices of samples, ascending.
using Subset = std::vector<int>;

struct SampleInfo {
  int class_index;
  int run;
  double time_s;
  bool is_flagged = false;  // Tested like any other, but never trained on.
};

// Labelled volumes, in the order in which they were scanned.
struct Samples {
  int class_count = 0;
  std::vector<SampleInfo> info;
  std::vector<Eigen::ArrayXf> features;

  [[nodiscard]] Subset all() const;
  [[nodiscard]] Subset unflagged() const;
  [[nodiscard]] std::vector<int> classes_of(const Subset& subset) const;
};

Eigen::ArrayXi class_sizes(const std::vector<int>& classes, int class_count);

// For each class, a weight for its samples that makes all classes count alike. The mean is 1.
Eigen::ArrayXd class_weights(const std::vector<int>& classes, int class_count);

}  // namespace boldloop
