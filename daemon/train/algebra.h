#pragma once

#include <Eigen/Core>
#include <cstdint>

namespace boldloop {

// Training's large products, by BLIS, which picks the processor's widest instructions as it runs.

enum class Way : std::uint8_t { kAsIs, kTransposed };

// The inner products of the columns or, transposed, of the rows.
Eigen::MatrixXf gram_matrix(const Eigen::MatrixXf& matrix, Way way = Way::kAsIs);

// `way` is the left one's.
Eigen::MatrixXf product(const Eigen::MatrixXf& left, Way way, const Eigen::MatrixXf& right);
Eigen::MatrixXf solve_lower(const Eigen::MatrixXf& lower, Way way, Eigen::MatrixXf right);

}  // namespace boldloop
