#include "train/whitener.h"

#include <Eigen/Cholesky>

namespace boldloop {

Eigen::MatrixXf gram_matrix(const Eigen::MatrixXf& columns) {
  Eigen::MatrixXf lower = Eigen::MatrixXf::Zero(columns.cols(), columns.cols());
  lower.selfadjointView<Eigen::Lower>().rankUpdate(columns.transpose());
  return lower.selfadjointView<Eigen::Lower>();
}

Whitener::Whitener(Eigen::MatrixXf noise) {
  if (noise.size() == 0) return;
  const bool is_tall = noise.rows() > noise.cols();
  root_ = is_tall ? gram_matrix(noise) : gram_matrix(noise.transpose());
  root_.diagonal().array() += 1;
  root_ = root_.llt().matrixL();
  if (!is_tall) return;
  // Andrews' (1968) root: with L L' = I + N' N, the map is I - N (L + I)'^-1 L^-1 N'.
  noise_ = std::move(noise);
  root_plus_one_ = root_;
  root_plus_one_.diagonal().array() += 1;
}

Eigen::MatrixXf Whitener::apply(Eigen::MatrixXf samples) const {
  if (is_identity()) return samples;
  if (noise_.size() == 0) return root_.triangularView<Eigen::Lower>().solve(samples);
  const Eigen::MatrixXf half =
      root_.triangularView<Eigen::Lower>().solve(noise_.transpose() * samples);
  samples.noalias() -=
      noise_ * root_plus_one_.triangularView<Eigen::Lower>().transpose().solve(half);
  return samples;
}

Eigen::MatrixXf Whitener::apply_transposed(Eigen::MatrixXf weights) const {
  if (is_identity()) return weights;
  if (noise_.size() == 0) return root_.triangularView<Eigen::Lower>().transpose().solve(weights);
  const Eigen::MatrixXf half =
      root_plus_one_.triangularView<Eigen::Lower>().solve(noise_.transpose() * weights);
  weights.noalias() -= noise_ * root_.triangularView<Eigen::Lower>().transpose().solve(half);
  return weights;
}

}  // namespace boldloop
