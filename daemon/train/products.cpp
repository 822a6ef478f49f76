#include "train/products.h"

#include "train/algebra.h"
#include "train/feature_map.h"
#include "train/svm.h"

namespace boldloop {

FoldProducts::FoldProducts(const Samples& samples, const Fold& fold, const Settings& settings) {
  const FeatureMap map = fit_feature_map(samples, fold.train, settings);
  const Eigen::MatrixXf test = map.apply(samples, fold.test);
  gram_ = gram_matrix(map.train_inputs);
  cross_ = product(map.train_inputs, Way::kTransposed, test);
  test_lengths2_ = test.colwise().squaredNorm();
}

Eigen::MatrixXf FoldProducts::train_kernel(double gamma) const {
  return kernel_matrix(gram_, gram_.diagonal(), gram_.diagonal(), gamma);
}

Eigen::MatrixXf FoldProducts::test_kernel(double gamma) const {
  return kernel_matrix(cross_, gram_.diagonal(), test_lengths2_, gamma);
}

}  // namespace boldloop
