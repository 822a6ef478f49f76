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

using Tag = hn::CappedTag<float, kVectorSlack / 4>;

// `line(k)` is the line k steps from the one being filtered. This writes whole vectors, so up to
// kVectorSlack floats past `count`.
HWY_INLINE void convolve(const Filter::Taps& taps, const auto& line, std::size_t count,
                         float* out) {
  const Tag d;
  const std::size_t lanes = hn::Lanes(d);
  for (std::size_t i = 0; i < count; i += 4 * lanes) {
    // Four sums at once hide the multiplier's latency.
    std::array<hn::Vec<Tag>, 4> sums;
    for (std::size_t j = 0; j < 4; ++j)
      sums[j] = hn::Mul(hn::LoadU(d, line(0) + i + (j * lanes)), hn::Set(d, taps.weights[0]));
    for (int k = 1; k <= taps.radius; ++k) {
      const float *const before = line(-k) + i, *const after = line(k) + i;
      for (std::size_t j = 0; j < 4; ++j) {
        const auto pair =
            hn::Add(hn::LoadU(d, before + (j * lanes)), hn::LoadU(d, after + (j * lanes)));
        sums[j] = hn::MulAdd(pair, hn::Set(d, taps.weights[k]), sums[j]);
      }
    }
    for (std::size_t j = 0; j < 4; ++j) hn::StoreU(sums[j], d, out + i + (j * lanes));
  }
}

// One slice at a time through all three axes, so that the work stays in the nearest caches.
void filter_rows(const std::array<Filter::Taps, 3>& taps, const PaddedVolume& from, Rows rows,
                 float* after_z, float* after_y, PaddedVolume& to) {
  const Eigen::Array3i& size = from.size();
  const int reach_x = taps[0].radius, reach_y = taps[1].radius, reach_z = taps[2].radius;
  const std::ptrdiff_t stride = from.row_stride(), wide_stride = aligned(size.x() + (2 * reach_x));
  const auto row_after_z = [=](int y) { return after_z + ((y + reach_y) * stride); };
  const auto row_after_y = [=](int y) { return after_y + aligned(reach_x) + (y * wide_stride); };
  std::array<const float*, (2 * Filter::kMaxRadius) + 1> slices{};

  for (int z = 0; z < size.z(); ++z) {
    const auto [first, last] = from.rows_in(rows, z);
    if (first >= last) continue;
    const int first_y = std::max(0, first - reach_y), last_y = std::min(size.y(), last + reach_y);
    for (int k = -reach_z; k <= reach_z; ++k)
      slices[reach_z + k] = from.row(first_y, mirrored(z + k, size.z()));
    convolve(
        taps[2], [&](int k) { return slices[reach_z + k]; }, (last_y - first_y) * stride,
        row_after_z(first_y));
    for (int y = first - reach_y; y < last + reach_y; ++y) {
      if (y < 0 || y >= size.y())
        std::copy_n(row_after_z(mirrored(y, size.y())), size.x(), row_after_z(y));
    }
    for (int y = first; y < last; ++y)
      convolve(taps[1], [&](int k) { return row_after_z(y + k); }, size.x(), row_after_y(y));
    // Loops of their own: loads stall on values that have only just been stored.
    for (int k = 0; k < reach_x; ++k) {
      for (int y = first; y < last; ++y) {
        float* const row = row_after_y(y);
        row[-1 - k] = row[k];
        row[size.x() + k] = row[size.x() - 1 - k];
      }
    }
    for (int y = first; y < last; ++y)
      convolve(taps[0], [&](int k) { return row_after_y(y) + k; }, size.x(), to.row(y, z));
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
