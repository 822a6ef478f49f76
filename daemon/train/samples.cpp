#include "train/samples.h"

#include <algorithm>
#include <numeric>

namespace boldloop {

Subset Samples::all() const {
  Subset subset(info.size());
  std::ranges::iota(subset, 0);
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

Eigen::ArrayXd Samples::values_of(const Subset& subset) const {
  return Eigen::ArrayXd::NullaryExpr(std::ssize(subset),
                                     [&](Eigen::Index i) { return info[subset[i]].value; });
}

std::vector<int> highest(const Eigen::ArrayXf& scores, Eigen::Index count) {
  std::vector<int> order(scores.size());
  std::ranges::iota(order, 0);
  std::ranges::nth_element(order, order.begin() + count - 1, {},
                           [&](int i) { return std::pair(-scores[i], i); });
  order.resize(count);
  std::ranges::sort(order);
  return order;
}

Eigen::ArrayXi class_sizes(const std::vector<int>& classes, int class_count) {
  Eigen::ArrayXi sizes = Eigen::ArrayXi::Zero(class_count);
  for (const int class_index : classes) ++sizes[class_index];
  return sizes;
}

Eigen::ArrayXi count_correct(const std::vector<int>& answers, const std::vector<int>& classes,
                             int class_count) {
  Eigen::ArrayXi counts = Eigen::ArrayXi::Zero(class_count);
  for (std::size_t i = 0; i < classes.size(); ++i)
    counts[classes[i]] += answers[i] == classes[i] ? 1 : 0;
  return counts;
}

double balanced_accuracy(const Eigen::ArrayXi& correct, const Eigen::ArrayXi& tested) {
  return (correct.cast<double>() / tested.max(1).cast<double>()).sum() /
         static_cast<double>((tested > 0).count());
}

Eigen::ArrayXd class_weights(const std::vector<int>& classes, int class_count) {
  const Eigen::ArrayXd sizes = class_sizes(classes, class_count).cast<double>();
  return sizes.mean() / sizes.max(1);
}

}  // namespace boldloop
