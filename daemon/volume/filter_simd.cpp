#include <algorithm>

#include "volume/filter.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "volume/filter_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace boldloop::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

// The lines at the same distance before and after the one being filtered.
using Neighbours = std::array<std::array<const float*, 2>, Filter::kMaxRadius + 1>;

// Writes whole vectors, so up to kVectorSlack floats past `count`.
HWY_INLINE void convolve(const Filter::Taps& taps, const Neighbours& lines, std::size_t count,
                         float* out) {
  const hn::CappedTag<float, kVectorSlack / 4> d;
  const std::size_t lanes = hn::Lanes(d);
  for (std::size_t i = 0; i < count; i += 4 * lanes) {
    const auto add = [&](int k, std::size_t at, auto weight, auto sum) HWY_ATTR {
      const auto pair = hn::Add(hn::LoadU(d, lines[k][0] + at), hn::LoadU(d, lines[k][1] + at));
      return hn::MulAdd(pair, weight, sum);
    };
    // Four sums at once hide the multiplier's latency.
    auto sum0 = hn::Zero(d), sum1 = sum0, sum2 = sum0, sum3 = sum0;
    for (int k = 0; k <= taps.radius; ++k) {
      const auto weight = hn::Set(d, k == 0 ? taps.weights[0] / 2 : taps.weights[k]);
      sum0 = add(k, i, weight, sum0);
      sum1 = add(k, i + lanes, weight, sum1);
      sum2 = add(k, i + (2 * lanes), weight, sum2);
      sum3 = add(k, i + (3 * lanes), weight, sum3);
    }
    hn::StoreU(sum0, d, out + i);
    hn::StoreU(sum1, d, out + i + lanes);
    hn::StoreU(sum2, d, out + i + (2 * lanes));
    hn::StoreU(sum3, d, out + i + (3 * lanes));
  }
}

// One slice at a time through all three axes, so that the work stays in the nearest caches.
void filter_rows(const std::array<Filter::Taps, 3>& taps, const PaddedVolume& from, Rows rows,
                 float* after_z, float* after_y, PaddedVolume& to) {
  const Eigen::Array3i& size = from.size();
  const std::ptrdiff_t stride = from.row_stride();
  const std::ptrdiff_t reach = taps[0].radius;
  const auto row_after_y = [&](int y) { return after_y + reach + (y * (size.x() + (2 * reach))); };
  Neighbours lines{};

  for (int z = 0; z < size.z(); ++z) {
    const auto [first, last] = from.rows_in(rows, z);
    if (first >= last) continue;
    const int first_y = std::max(0, first - taps[1].radius);
    const int last_y = std::min(size.y(), last + taps[1].radius);
    for (int k = 0; k <= taps[2].radius; ++k) {
      lines[k] = {from.row(first_y, mirrored(z - k, size.z())),
                  from.row(first_y, mirrored(z + k, size.z()))};
    }
    convolve(taps[2], lines, (last_y - first_y) * stride, after_z + (first_y * stride));
    for (int y = first; y < last; ++y) {
      for (int k = 0; k <= taps[1].radius; ++k) {
        lines[k] = {after_z + (mirrored(y - k, size.y()) * stride),
                    after_z + (mirrored(y + k, size.y()) * stride)};
      }
      float* const row = row_after_y(y);
      convolve(taps[1], lines, size.x(), row);
      for (int k = 0; k < reach; ++k) {
        row[-1 - k] = row[k];
        row[size.x() + k] = row[size.x() - 1 - k];
      }
    }
    // A loop of its own: unaligned loads stall on values that have only just been stored.
    for (int y = first; y < last; ++y) {
      for (int k = 0; k <= reach; ++k) lines[k] = {row_after_y(y) - k, row_after_y(y) + k};
      convolve(taps[0], lines, size.x(), to.row(y, z));
    }
  }
}

}  // namespace
}  // namespace boldloop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boldloop {

HWY_EXPORT(filter_rows);

void Filter::apply(const PaddedVolume& from, Rows rows, PaddedVolume& to) {
  make_room(from.size());
  to.resize(from.size());
  HWY_DYNAMIC_DISPATCH(filter_rows)(taps_, from, rows, after_z_.data(), after_y_.data(), to);
  to.mirror_margin(rows);
}

}  // namespace boldloop
#endif
