#include "volume/padded.h"

#include <algorithm>

namespace boldloop {

void PaddedVolume::resize(const Eigen::Array3i& size) {
  size_ = size;
  slice_sums_.resize(size.z());
  values_.resize(offset(-kMargin, size.z() + kMargin) + kVectorSlack);
}

bool PaddedVolume::assign(const Volume& volume) {
  resize(volume.grid.size);
  fill(volume.voxels.data(), VoxelType::kFloat32, 1, 0);
  return finish();
}

bool PaddedVolume::assign(const VolumeView& volume) {
  resize(volume.grid.size);
  fill(volume.bytes.data(), volume.type, static_cast<float>(volume.slope),
       static_cast<float>(volume.intercept));
  return finish();
}

bool PaddedVolume::finish() {
  bool is_finite = true;
  for (int z = 0; z < size_.z(); ++z) {
    // Any NaN or infinity spoils the sum, which is quicker than a test of each voxel.
    for (int y = 0; y < size_.y() && !std::isfinite(slice_sums_[z]); ++y) {
      auto values = Eigen::ArrayXf::Map(row(y, z), size_.x());
      is_finite = is_finite && values.allFinite();
      values = values.isFinite().select(values, 0);
    }
  }
  mirror_margin();
  return is_finite;
}

void PaddedVolume::mirror_margin(Rows rows) {
  const auto margin_of = [](int size) { return std::array{-2, -1, size, size + 1}; };
  static_assert(kMargin == 2);
  for (int z = 0; z < size_.z(); ++z) {
    const auto [first, last] = rows_in(rows, z);
    if (first >= last) continue;
    for (const int x : margin_of(size_.x())) {
      const int from = mirrored(x, size_.x());
      for (int y = first; y < last; ++y) row(y, z)[x] = row(y, z)[from];
    }
    for (const int y : margin_of(size_.y())) {
      std::copy_n(row(mirrored(y, size_.y()), z) - kMargin, row_stride(), row(y, z) - kMargin);
    }
  }
  for (const int z : margin_of(size_.z())) {
    std::copy_n(row(-kMargin, mirrored(z, size_.z())) - kMargin, slice_stride(),
                row(-kMargin, z) - kMargin);
  }
}

}  // namespace boldloop
