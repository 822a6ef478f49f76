#include "decode/svm_function.h"

namespace boldloop {

SvmFunction::SvmFunction(const SvmWeights& weights)
    : weights_(&weights),
      projection_(weights.projection),
      support_vectors_(weights.support_vectors),
      standardised_(weights.mean.size()),
      components_(weights.projection.cols()),
      similarities_(weights.support_vectors.cols()),
      decisions_(weights.bias.size()) {}

const Eigen::VectorXf& SvmFunction::decide(const Eigen::ArrayXf& features) {
  const SvmWeights& w = *weights_;
  standardised_ = (features - w.mean) * w.gain;
  const Eigen::VectorXf* input = &standardised_;
  if (w.projection.size() > 0) {
    projection_.multiply(*input, components_);
    input = &components_;
  }
  if (w.is_rbf()) {
    support_vectors_.multiply(*input, similarities_);
    similarities_ = support_vectors_.lengths2() - (2 * similarities_);
    similarities_ =
        ((similarities_.array() + input->squaredNorm()).max(0) * static_cast<float>(-w.gamma))
            .exp();
    input = &similarities_;
  }
  decisions_.noalias() = w.weights.transpose() * *input;
  decisions_ += w.bias;
  return decisions_;
}

}  // namespace boldloop
