#include "train/algebra.h"

#include <blis.h>

namespace boldloop {
namespace {

CBLAS_TRANSPOSE for_blas(Way way) { return way == Way::kAsIs ? CblasNoTrans : CblasTrans; }
int rows_of(const Eigen::MatrixXf& matrix, Way way = Way::kAsIs) {
  return static_cast<int>(way == Way::kAsIs ? matrix.rows() : matrix.cols());
}
int columns_of(const Eigen::MatrixXf& matrix, Way way = Way::kAsIs) {
  return static_cast<int>(way == Way::kAsIs ? matrix.cols() : matrix.rows());
}

}  // namespace

Eigen::MatrixXf gram_matrix(const Eigen::MatrixXf& matrix, Way way) {
  const int size = columns_of(matrix, way);
  Eigen::MatrixXf gram(size, size);
  cblas_ssyrk(CblasColMajor, CblasLower, way == Way::kAsIs ? CblasTrans : CblasNoTrans, size,
              rows_of(matrix, way), 1, matrix.data(), rows_of(matrix), 0, gram.data(), size);
  gram.triangularView<Eigen::StrictlyUpper>() = gram.transpose();
  return gram;
}

Eigen::MatrixXf product(const Eigen::MatrixXf& left, Way way, const Eigen::MatrixXf& right) {
  Eigen::MatrixXf result(rows_of(left, way), right.cols());
  // BLIS's kernels for small matrices read past their ends, up to its release 1.0.
  rntm_t runtime{};
  bli_rntm_init(&runtime);
  bli_rntm_disable_l3_sup(&runtime);
  float one = 1, zero = 0;
  bli_sgemm_ex(way == Way::kAsIs ? BLIS_NO_TRANSPOSE : BLIS_TRANSPOSE, BLIS_NO_TRANSPOSE,
               result.rows(), result.cols(), right.rows(), &one, const_cast<float*>(left.data()), 1,
               left.rows(), const_cast<float*>(right.data()), 1, right.rows(), &zero, result.data(),
               1, result.rows(), nullptr, &runtime);

  return result;
}

Eigen::MatrixXf solve_lower(const Eigen::MatrixXf& lower, Way way, Eigen::MatrixXf right) {
  cblas_strsm(CblasColMajor, CblasLeft, CblasLower, for_blas(way), CblasNonUnit, rows_of(right),
              columns_of(right), 1, lower.data(), rows_of(lower), right.data(), rows_of(right));
  return right;
}

}  // namespace boldloop
