#pragma once

#include <boost/align/aligned_allocator.hpp>
#include <span>
#include <vector>

#include "volume/volume.h"

namespace boldloop {

// Floats to spare after an array, so that vector loops need no scalar tail.
inline constexpr int kVectorSlack = 64;

// Rows begin on a multiple of this many, since a load that straddles it costs double.
inline constexpr int kRowAlignment = 8;
using AlignedFloats = std::vector<float, boost::alignment::aligned_allocator<float, 64>>;

// Index `i` of an axis that is mirrored at both ends: ... 1 0 | 0 1 ... n-1 | n-1 n-2 ...
inline int mirrored(int i, int size) {
  while (i < 0 || i >= size) i = i < 0 ? -1 - i : (2 * size) - 1 - i;
  return i;
}

inline std::ptrdiff_t aligned(std::ptrdiff_t count) {
  return (count + kRowAlignment - 1) / kRowAlignment * kRowAlignment;
}

// For each slice, the rows y with first <= y < last. With no slices listed, it is every row.
struct RowRange {
  int first, last;
};
using Rows = std::span<const RowRange>;

// A volume inside a mirrored margin, so that interpolation needs no test for the edge.
class PaddedVolume {
 public:
  static constexpr int kMargin = 2;

  // Allocates only if the size grows.
  void resize(const Eigen::Array3i& size);

  // Both copy it, with 0 for NaN and infinity, and return false if there were any.
  bool assign(const Volume& volume);
  bool assign(const VolumeView& volume);

  // Of the volume last assigned, as it came.
  [[nodiscard]] std::span<const float> slice_sums() const { return slice_sums_; }

  // Call after writing to rows.
  void mirror_margin(Rows rows = {});

  [[nodiscard]] const Eigen::Array3i& size() const { return size_; }
  [[nodiscard]] RowRange rows_in(Rows rows, int z) const {
    return rows.empty() ? RowRange{0, size_.y()} : rows[z];
  }
  [[nodiscard]] std::ptrdiff_t row_stride() const { return aligned(size_.x() + (2 * kMargin)); }
  [[nodiscard]] std::ptrdiff_t slice_stride() const {
    return row_stride() * (size_.y() + (2 * kMargin));
  }
  [[nodiscard]] float* row(int y, int z) { return values_.data() + offset(y, z); }
  [[nodiscard]] const float* row(int y, int z) const { return values_.data() + offset(y, z); }

 private:
  // In padded_simd.cpp. One pass, since a volume's first touch finds the caches cold.
  void fill(const void* stored, VoxelType type, float slope, float intercept);
  bool finish();

  [[nodiscard]] std::ptrdiff_t offset(int y, int z) const {
    return kRowAlignment + ((y + kMargin) * row_stride()) + ((z + kMargin) * slice_stride());
  }

  Eigen::Array3i size_ = Eigen::Array3i::Zero();
  AlignedFloats values_;
  std::vector<float> slice_sums_;
};

}  // namespace boldloop
