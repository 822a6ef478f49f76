#include "decode/classifier.h"

#include "decode/probability.h"

namespace boldloop {

Classifier::Classifier(const SvmWeights& weights, int class_count)
    : svm_(weights), centred_(weights.bias.size()), probabilities_(class_count) {}

void Classifier::classify(const Eigen::ArrayXf& features) {
  centred_ = svm_.decide(features) - svm_.weights().centre;
  couple(centred_, svm_.weights().slope, probabilities_);
  probabilities_.maxCoeff(&predicted_);
}

int Classifier::voted() const { return vote(decisions(), svm_.weights().class_order); }

double Classifier::distance(int class_index) const {
  double nearest = std::numeric_limits<double>::infinity();
  for_each_pair(static_cast<int>(probabilities_.size()), [&](int pair, int first, int second) {
    const double log_odds = svm_.weights().slope * centred_[pair];
    if (first == class_index) nearest = std::min(nearest, log_odds);
    if (second == class_index) nearest = std::min(nearest, -log_odds);
  });
  return nearest;
}

}  // namespace boldloop
