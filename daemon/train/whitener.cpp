#include "train/whitener.h"

#include <Eigen/Cholesky>

#include "train/algebra.h"

namespace boldloop {

Whitener::Whitener(Eigen::MatrixXf noise) {
  if (noise.size() == 0) return;
  const bool is_tall = noise.rows() > noise.cols();
  root_ = gram_matrix(noise, is_tall ? Way::kAsIs : Way::kTransposed);
  root_.diagonal().array() += 1;
  root_ = root_.llt().matrixL();
  if (!is_tall) return;
  // Andrews' (1968) root: with L L' = I + N' N, the map is I - N (L + I)'^-1 L^-1 N'.
  noise_ = std::move(noise);
  root_plus_one_ = root_;
  root_plus_one_.diagonal().array() += 1;
}

Eigen::MatrixXf Whitener::apply(Eigen::MatrixXf samples) const {
  using enum Way;
  if (is_identity()) return samples;
  if (noise_.size() == 0) return solve_lower(root_, kAsIs, std::move(samples));
  Eigen::MatrixXf half = solve_lower(root_, kAsIs, product(noise_, kTransposed, samples));
  return samples -
         product(noise_, kAsIs, solve_lower(root_plus_one_, kTransposed, std::move(half)));
}

Eigen::MatrixXf Whitener::apply_transposed(Eigen::MatrixXf weights) const {
  using enum Way;
  if (is_identity()) return weights;
  if (noise_.size() == 0) return solve_lower(root_, kTransposed, std::move(weights));
  Eigen::MatrixXf half = solve_lower(root_plus_one_, kAsIs, product(noise_, kTransposed, weights));
  return weights - product(noise_, kAsIs, solve_lower(root_, kTransposed, std::move(half)));
}

}  // namespace boldloop
