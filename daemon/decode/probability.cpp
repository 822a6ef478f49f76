#include "decode/probability.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace boldloop {

void couple(const Eigen::Ref<const Eigen::VectorXf>& decisions, double slope,
            Eigen::Ref<Eigen::ArrayXd> probabilities) {
  constexpr double kMaxLogOdds = 500;  // Keeps exp() finite.
  probabilities.setOnes();
  for_each_pair(static_cast<int>(probabilities.size()), [&](int pair, int first, int second) {
    const double odds = std::exp(std::clamp(slope * decisions[pair], -kMaxLogOdds, kMaxLogOdds));
    probabilities[first] += 1 / odds;
    probabilities[second] += odds;
  });
  probabilities = probabilities.inverse();
  probabilities /= probabilities.sum();
}

int vote(const Eigen::Ref<const Eigen::VectorXf>& decisions, const std::vector<int>& class_order) {
  std::vector<int> wins(class_order.size());
  for_each_pair(static_cast<int>(wins.size()), [&](int pair, int first, int second) {
    ++wins[decisions[pair] > 0 ? first : second];
  });
  return std::ranges::max(class_order, {}, [&](int class_index) { return wins[class_index]; });
}

}  // namespace boldloop
