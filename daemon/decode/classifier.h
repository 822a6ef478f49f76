#pragma once

#include "decode/svm_function.h"

namespace boldloop {

// From features to calibrated probabilities. The weights must outlive it. It allocates nothing.
class Classifier {
 public:
  Classifier(const SvmWeights& weights, int class_count);

  void classify(const Eigen::ArrayXf& features);

  [[nodiscard]] const SvmFunction& svm() const { return svm_; }
  [[nodiscard]] const Eigen::VectorXf& decisions() const { return svm_.decisions(); }
  [[nodiscard]] const Eigen::ArrayXd& probabilities() const { return probabilities_; }
  [[nodiscard]] int predicted() const { return predicted_; }
  [[nodiscard]] int voted() const;
  // From the class's nearest boundary, in log odds; negative on the wrong side.
  [[nodiscard]] double distance(int class_index) const;

 private:
  SvmFunction svm_;
  Eigen::VectorXf centred_;
  Eigen::ArrayXd probabilities_;
  int predicted_ = 0;
};

}  // namespace boldloop
