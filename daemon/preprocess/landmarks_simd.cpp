#include <array>

#include "preprocess/landmarks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "preprocess/landmarks_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "volume/affine_simd.h"

HWY_BEFORE_NAMESPACE();
namespace boldloop::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

constexpr int kColumns = Moments::kResidual + 1;
constexpr int kChunk = 256;  // Points whose columns stay in the first-level cache together.
using Tag = hn::CappedTag<float, kVectorSlack>;

HWY_INLINE auto edge_weight(const Points& points, int i, const Eigen::Affine3f& map,
                            const Eigen::Array3i& size) {
  const Tag d;
  const auto one = hn::Set(d, 1);
  auto weight = hn::IfThenElseZero(hn::FirstN(d, std::min(points.count() - i, kVectorSlack)), one);
  for (int axis = 0; axis < 3; ++axis) {
    const bool is_thin = size[axis] < kMinRegisteredVoxels;
    const auto position = mapped_position(d, map, axis, points, i);
    const auto inset =
        hn::Min(position, hn::Sub(hn::Set(d, static_cast<float>(size[axis] - 1)), position));
    const auto ramp = hn::Mul(hn::Sub(inset, hn::Set(d, is_thin ? -1 : kUntrustedInsetVoxels)),
                              hn::Set(d, 1 / (kTrustedInsetVoxels - kUntrustedInsetVoxels)));
    weight = hn::Min(weight, hn::Max(ramp, hn::Zero(d)));
  }
  return weight;
}

// Adds the weighted products of one column with itself and all later ones.
template <int kRow>
HWY_INLINE void add_row(const std::array<const float*, kColumns>& columns, const float* weights,
                        int count, Moments& moments) {
  const Tag d;
  std::array<hn::Vec<Tag>, kColumns> sums;
  sums.fill(hn::Zero(d));
  for (int i = 0; i < count; i += static_cast<int>(hn::Lanes(d))) {
    const auto weighted = hn::Mul(hn::LoadU(d, weights + i), hn::LoadU(d, columns[kRow] + i));
    for (int column = kRow; column < kColumns; ++column) {
      sums[column] = hn::MulAdd(weighted, hn::LoadU(d, columns[column] + i), sums[column]);
    }
  }
  for (int column = kRow; column < kColumns; ++column) {
    moments.products(kRow, column) += hn::GetLane(hn::SumOfLanes(d, sums[column]));
  }
  if constexpr (kRow + 1 < kColumns) add_row<kRow + 1>(columns, weights, count, moments);
}

void add_moments(const Landmarks& landmarks, const float* samples, float gain,
                 const Eigen::Affine3f& map, const Eigen::Array3i& size, Moments& moments) {
  const Tag d;
  HWY_ALIGN std::array<float, kChunk> weights{}, residuals{};
  std::array<const float*, kColumns> columns{};
  columns[Moments::kResidual] = residuals.data();
  auto weight_sum = hn::Zero(d);
  for (int first = 0; first < landmarks.points.count(); first += kChunk) {
    const int count = std::min(kChunk, landmarks.points.count() - first);
    for (int term = 0; term < Moments::kResidual; ++term) {
      columns[term] = landmarks.terms.col(term).data() + first;
    }
    for (int i = 0; i < count; i += static_cast<int>(hn::Lanes(d))) {
      const auto weight = edge_weight(landmarks.points, first + i, map, size);
      weight_sum = hn::Add(weight_sum, weight);
      hn::StoreU(weight, d, &weights[i]);
      hn::StoreU(hn::MulSub(hn::LoadU(d, samples + first + i), hn::Set(d, 1 / gain),
                            hn::LoadU(d, columns[Landmarks::kValue] + i)),
                 d, &residuals[i]);
    }
    add_row<0>(columns, weights.data(), count, moments);
  }
  moments.weight = hn::GetLane(hn::SumOfLanes(d, weight_sum));
}

}  // namespace
}  // namespace boldloop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boldloop {

HWY_EXPORT(add_moments);

Moments sum_moments(const Landmarks& landmarks, const float* samples, float gain,
                    const Eigen::Affine3d& map, const Eigen::Array3i& size) {
  Moments moments{decltype(Moments::products)::Zero(), 0};
  HWY_DYNAMIC_DISPATCH(add_moments)(landmarks, samples, gain, map.cast<float>(), size, moments);
  moments.products.triangularView<Eigen::StrictlyLower>() = moments.products.transpose();
  return moments;
}

}  // namespace boldloop
#endif
