#pragma once

#include <Eigen/Core>

namespace boldloop {

// A linear map under which noise of covariance I + N N' becomes white. It factors whichever of
// N N' and N' N is smaller, so many voxels cost no more than their count.
class Whitener {
 public:
  // With no noise, it changes nothing.
  explicit Whitener(Eigen::MatrixXf noise = {});

  [[nodiscard]] bool is_identity() const { return root_.size() == 0; }

  // Both take one column for each sample, or for each set of weights on whitened samples.
  [[nodiscard]] Eigen::MatrixXf apply(Eigen::MatrixXf samples) const;
  [[nodiscard]] Eigen::MatrixXf apply_transposed(Eigen::MatrixXf weights) const;

 private:
  Eigen::MatrixXf noise_;                 // Empty if the root is that of the covariance itself.
  Eigen::MatrixXf root_, root_plus_one_;  // Lower triangles.
};

}  // namespace boldloop
