#include "train/samples.h"

#include <numeric>

namespace boldloop {

Subset Samples::all() const {
  Subset subset(info.size());
  std::iota(subset.begin(), subset.end(), 0);
  return subset;
}

Subset Samples::unflagged() const {
  Subset subset = all();
  std::erase_if(subset, [&](int sample) { return info[sample].is_flagged; });
  return subset;
}

std::vector<int> Samples::classes_of(const Subset& subset) const {
  std::vector<int> classes;
  classes.reserve(subset.size());
  for (const int sample : subset) classes.push_back(info[sample].class_index);
  return classes;
}

Eigen::ArrayXi class_sizes(const std::vector<int>& classes, int class_count) {
  Eigen::ArrayXi sizes = Eigen::ArrayXi::Zero(class_count);
  for (const int class_index : classes) ++sizes[class_index];
  return sizes;
}

Eigen::ArrayXd class_weights(const std::vector<int>& classes, int class_count) {
  const Eigen::ArrayXd sizes = class_sizes(classes, class_count).cast<double>();
  return sizes.mean() / sizes.max(1);
}

}  // namespace boldloop
