#pragma once

#include <Eigen/Core>
#include <vector>

#include "decode/compact_columns.h"

namespace boldloop {

// Everything between features and a readout's values. proto/model.proto describes the fields.
struct SvmWeights {
  Eigen::ArrayXf mean, gain;
  Eigen::MatrixXf projection;
  Eigen::MatrixXf support_vectors;
  double gamma = 0;
  Eigen::MatrixXf weights;
  Eigen::VectorXf bias;
  // Only of a classifier.
  Eigen::VectorXf centre;
  double slope = 1;
  std::vector<int> class_order;

  [[nodiscard]] bool is_rbf() const { return support_vectors.size() > 0; }
};

// Applies the weights, which must outlive it, without allocating.
class SvmFunction {
 public:
  explicit SvmFunction(const SvmWeights& weights);

  const Eigen::VectorXf& decide(const Eigen::ArrayXf& features);

  [[nodiscard]] const SvmWeights& weights() const { return *weights_; }
  [[nodiscard]] const Eigen::VectorXf& standardised() const { return standardised_; }
  [[nodiscard]] const Eigen::VectorXf& decisions() const { return decisions_; }

 private:
  const SvmWeights* weights_;
  CompactColumns projection_, support_vectors_;
  Eigen::VectorXf standardised_, components_, similarities_, decisions_;
};

}  // namespace boldloop
