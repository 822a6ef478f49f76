#include <array>
#include <limits>

#include "decode/compact_columns.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "decode/compact_columns_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace boldloop::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

// Several columns at once keep several reads from memory in flight.
void multiply_columns(const Eigen::MatrixX<std::int16_t>& steps, const float* vector,
                      float* products) {
  constexpr Eigen::Index kTogether = 8;
  const hn::ScalableTag<float> d;
  const hn::Rebind<std::int32_t, decltype(d)> wide;
  const hn::Rebind<std::int16_t, decltype(d)> narrow;
  const auto lanes = static_cast<Eigen::Index>(hn::Lanes(d));
  const Eigen::Index whole = steps.rows() / lanes * lanes;
  for (Eigen::Index first = 0; first < steps.cols(); first += kTogether) {
    std::array<const std::int16_t*, kTogether> columns{};
    for (int c = 0; c < kTogether; ++c)
      columns[c] = steps.col(std::min(first + c, steps.cols() - 1)).data();
    std::array<hn::Vec<decltype(d)>, kTogether> sums;
    sums.fill(hn::Zero(d));
    for (Eigen::Index i = 0; i < whole; i += lanes) {
      const auto values = hn::LoadU(d, vector + i);
      for (int c = 0; c < kTogether; ++c)
        sums[c] =
            hn::MulAdd(hn::ConvertTo(d, hn::PromoteTo(wide, hn::LoadU(narrow, columns[c] + i))),
                       values, sums[c]);
    }
    for (int c = 0; c < std::min(kTogether, steps.cols() - first); ++c) {
      products[first + c] = hn::GetLane(hn::SumOfLanes(d, sums[c]));
      for (Eigen::Index i = whole; i < steps.rows(); ++i)
        products[first + c] += static_cast<float>(columns[c][i]) * vector[i];
    }
  }
}

}  // namespace
}  // namespace boldloop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boldloop {

HWY_EXPORT(multiply_columns);

CompactColumns::CompactColumns(const Eigen::MatrixXf& matrix)
    : steps_(matrix.rows(), matrix.cols()), scales_(matrix.cols()), lengths2_(matrix.cols()) {
  for (int c = 0; c < matrix.cols(); ++c) {
    scales_[c] = std::max(matrix.col(c).cwiseAbs().maxCoeff(), 1e-30F) /
                 std::numeric_limits<std::int16_t>::max();
    const Eigen::ArrayXf rounded = (matrix.col(c).array() / scales_[c]).rint();
    steps_.col(c) = rounded.cast<std::int16_t>();
    lengths2_[c] = (scales_[c] * rounded).square().sum();
  }
}

void CompactColumns::multiply(const Eigen::VectorXf& vector, Eigen::VectorXf& products) const {
  HWY_DYNAMIC_DISPATCH(multiply_columns)(steps_, vector.data(), products.data());
  products.array() *= scales_.array();
}

}  // namespace boldloop
#endif
