#pragma once

#include <Eigen/Core>
#include <vector>

#include "decode/compact_columns.h"

namespace boldloop {

// Everything between features and probabilities. proto/model.proto describes the fields.
struct ClassifierWeights {
  Eigen::ArrayXf mean, gain;
  Eigen::MatrixXf projection;
  Eigen::MatrixXf support_vectors;
  double gamma = 0;
  Eigen::MatrixXf weights;
  Eigen::VectorXf bias, centre;
  double slope = 1;
  std::vector<int> class_order;

  [[nodiscard]] bool is_rbf() const { return support_vectors.size() > 0; }
};

// Applies the weights, which must outlive it, without allocating.
class Classifier {
 public:
  Classifier(const ClassifierWeights& weights, int class_count);

  void classify(const Eigen::ArrayXf& features);

  [[nodiscard]] const Eigen::VectorXf& standardised() const { return standardised_; }
  [[nodiscard]] const Eigen::VectorXf& decisions() const { return decisions_; }
  [[nodiscard]] const Eigen::ArrayXd& probabilities() const { return probabilities_; }
  [[nodiscard]] int predicted() const { return predicted_; }
  [[nodiscard]] int voted() const;

 private:
  const ClassifierWeights* weights_;
  CompactColumns projection_, support_vectors_;
  Eigen::VectorXf standardised_, components_, similarities_, decisions_, centred_;
  Eigen::ArrayXd probabilities_;
  int predicted_ = 0;
};

}  // namespace boldloop
