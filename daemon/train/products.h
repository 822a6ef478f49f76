#pragma once

#include "base/settings.h"
#include "train/folds.h"

namespace boldloop {

// Voxels are paid for once, in a fold's inner products. No kernel then costs anything that grows
// with them.
class FoldProducts {
 public:
  FoldProducts(const Samples& samples, const Fold& fold, const Settings& settings);

  [[nodiscard]] Eigen::MatrixXf train_kernel(double gamma) const;
  // Training samples by test samples.
  [[nodiscard]] Eigen::MatrixXf test_kernel(double gamma) const;

 private:
  Eigen::MatrixXf gram_, cross_;
  Eigen::VectorXf test_lengths2_;
};

}  // namespace boldloop
