#include <array>
#include <utility>

#include "volume/spline.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "volume/spline_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "volume/affine_simd.h"

HWY_BEFORE_NAMESPACE();
namespace boldloop::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kBatch = kVectorSlack;
constexpr std::size_t kTaps = 4;
using Wide = hn::CappedTag<float, kBatch>;
using Weights = std::array<std::array<float, kBatch>, kTaps>;

// Stores the weights of the four voxels around each position, and returns the second voxel.
HWY_INLINE auto locate(hn::Vec<Wide> position, int size, Weights& weights, std::size_t at) {
  const Wide d;
  const auto constant = [d](float value) HWY_ATTR { return hn::Set(d, value); };
  position = hn::Min(hn::Max(position, constant(0)), constant(static_cast<float>(size - 1)));
  const auto voxel = hn::ConvertTo(hn::RebindToSigned<Wide>(), position);
  const auto t = hn::Sub(position, hn::ConvertTo(d, voxel));
  const auto u = hn::Sub(constant(1), t);
  const auto outer = [&](auto a) HWY_ATTR {
    return hn::Mul(hn::Mul(a, a), hn::Mul(a, constant(1.0F / 6)));
  };
  const auto inner = [&](auto a) HWY_ATTR {
    return hn::MulAdd(hn::Mul(a, a), hn::MulAdd(a, constant(0.5F), constant(-1)),
                      constant(2.0F / 3));
  };
  hn::StoreU(outer(u), d, &weights[0][at]);
  hn::StoreU(inner(t), d, &weights[1][at]);
  hn::StoreU(inner(u), d, &weights[2][at]);
  hn::StoreU(outer(t), d, &weights[3][at]);
  return voxel;
}

// Sums one point's 4×4×4 voxels over y and z. The four along x are neighbours, so one load each.
HWY_INLINE void sum_rows(const float* corner, std::ptrdiff_t row_stride,
                         std::ptrdiff_t slice_stride, const std::array<Weights, 3>& weights,
                         std::size_t lane, float* sums) {
  const hn::CappedTag<float, kTaps> d;
  for (std::size_t x = 0; x < kTaps; x += hn::Lanes(d)) {
    auto sum = hn::Zero(d);
    const float* slice = corner + x;
    for (std::size_t z = 0; z < kTaps; ++z, slice += slice_stride) {
      auto in_slice = hn::Mul(hn::LoadU(d, slice), hn::Set(d, weights[1][0][lane]));
      const float* row = slice + row_stride;
      for (std::size_t y = 1; y < kTaps; ++y, row += row_stride) {
        in_slice = hn::MulAdd(hn::LoadU(d, row), hn::Set(d, weights[1][y][lane]), in_slice);
      }
      sum = hn::MulAdd(in_slice, hn::Set(d, weights[2][z][lane]), sum);
    }
    hn::StoreU(sum, d, sums + x);
  }
}

void sample_points(const PaddedVolume& volume, const Eigen::Affine3f& map, const Points& points,
                   float* HWY_RESTRICT values) {
  const Wide d;
  const hn::RebindToSigned<Wide> di;
  const std::size_t lanes = hn::Lanes(d);
  const std::ptrdiff_t row_stride = volume.row_stride();
  const std::ptrdiff_t slice_stride = volume.slice_stride();
  const std::array<std::ptrdiff_t, 3> strides{1, row_stride, slice_stride};
  const float* const first_corner = volume.row(-1, -1) - 1;
  HWY_ALIGN std::array<Weights, 3> weights{};
  HWY_ALIGN std::array<std::int32_t, kBatch> offsets{};
  HWY_ALIGN std::array<float, kBatch * kTaps> sums{};

  // Three loops over a batch, so that none waits for what another has only just stored.
  for (std::size_t first = 0; std::cmp_less(first, points.count()); first += kBatch) {
    for (std::size_t i = 0; i < kBatch; i += lanes) {
      auto offset = hn::Zero(di);
      for (int axis = 0; axis < 3; ++axis) {
        const auto position = mapped_position(d, map, axis, points, first + i);
        const auto voxel = locate(position, volume.size()[axis], weights[axis], i);
        offset = hn::Add(offset, hn::Mul(voxel, hn::Set(di, static_cast<int>(strides[axis]))));
      }
      hn::StoreU(offset, di, &offsets[i]);
    }
    for (std::size_t i = 0; i < kBatch; ++i)
      sum_rows(first_corner + offsets[i], row_stride, slice_stride, weights, i, &sums[i * kTaps]);
    for (std::size_t i = 0; i < kBatch; i += lanes) {
      hn::Vec<Wide> x0, x1, x2, x3;
      hn::LoadInterleaved4(d, &sums[i * kTaps], x0, x1, x2, x3);
      auto value = hn::Mul(x0, hn::LoadU(d, &weights[0][0][i]));
      value = hn::MulAdd(x1, hn::LoadU(d, &weights[0][1][i]), value);
      value = hn::MulAdd(x2, hn::LoadU(d, &weights[0][2][i]), value);
      value = hn::MulAdd(x3, hn::LoadU(d, &weights[0][3][i]), value);
      hn::StoreU(value, d, values + first + i);
    }
  }
}

}  // namespace
}  // namespace boldloop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boldloop {

HWY_EXPORT(sample_points);

void sample_spline(const PaddedVolume& volume, const Eigen::Affine3d& map, const Points& points,
                   float* values) {
  HWY_DYNAMIC_DISPATCH(sample_points)(volume, map.cast<float>(), points, values);
}

}  // namespace boldloop
#endif
