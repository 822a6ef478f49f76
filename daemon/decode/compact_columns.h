#pragma once

#include <Eigen/Core>
#include <cstdint>

namespace boldloop {

// A matrix in 16 bits, with a scale for each column. Reading a large one from memory is all that
// its product costs, so this halves the time, for an error of 2e-5 of a column's largest value.
class CompactColumns {
 public:
  explicit CompactColumns(const Eigen::MatrixXf& matrix);

  // Each column's inner product with `vector`. It allocates nothing.
  void multiply(const Eigen::VectorXf& vector, Eigen::VectorXf& products) const;

  [[nodiscard]] const Eigen::VectorXf& lengths2() const { return lengths2_; }

 private:
  Eigen::MatrixX<std::int16_t> steps_;
  Eigen::VectorXf scales_, lengths2_;
};

}  // namespace boldloop
