#pragma once

#include <Eigen/Core>
#include <vector>

namespace boldloop {

// Pairs of classes always come in LIBSVM's order: 0 v 1, 0 v 2, ..., 1 v 2, ...
// A positive decision value favours the first of the two.
constexpr int pair_count(int class_count) { return class_count * (class_count - 1) / 2; }

template <typename Visitor>
void for_each_pair(int class_count, Visitor visit) {
  for (int pair = 0, first = 0; first < class_count; ++first) {
    for (int second = first + 1; second < class_count; ++second) visit(pair++, first, second);
  }
}

// Joins the pairwise log odds, slope * decision, into class probabilities (Price et al. 1995).
void couple(const Eigen::Ref<const Eigen::VectorXf>& decisions, double slope,
            Eigen::Ref<Eigen::ArrayXd> probabilities);

// The class that wins most pairs. As in LIBSVM, a tie goes to the earliest in `class_order`.
int vote(const Eigen::Ref<const Eigen::VectorXf>& decisions, const std::vector<int>& class_order);

}  // namespace boldloop
