#include "volume/padded.h"
#include "volume/voxel_types.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "volume/padded_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace boldloop::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

// Reads whole vectors, so up to kVectorSlack floats past each row.
float sum_slice(const PaddedVolume& volume, int z) {
  const hn::CappedTag<float, kVectorSlack> d;
  const std::size_t width = volume.size().x(), whole = width / hn::Lanes(d) * hn::Lanes(d);
  auto sum = hn::Zero(d);
  for (int y = 0; y < volume.size().y(); ++y) {
    const float* const row = volume.row(y, z);
    auto in_row = hn::IfThenElseZero(hn::FirstN(d, width - whole), hn::LoadU(d, row + whole));
    for (std::size_t x = 0; x < whole; x += hn::Lanes(d))
      in_row = hn::Add(in_row, hn::LoadU(d, row + x));
    sum = hn::Add(sum, in_row);
  }
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

void fill_slices(const void* bytes, VoxelType type, float slope, float intercept,
                 PaddedVolume& volume, float* sums) {
  const Eigen::Array3i size = volume.size();
  visit_voxel_type(static_cast<int>(type), [&]<typename Stored>(Stored) HWY_ATTR {
    const auto* HWY_RESTRICT stored = static_cast<const Stored*>(bytes);
    for (int z = 0; z < size.z(); ++z) {
      for (int y = 0; y < size.y(); ++y, stored += size.x()) {
        float* const HWY_RESTRICT row = volume.row(y, z);
        // The compiler makes this loop one of the target's vectors.
        for (int x = 0; x < size.x(); ++x)
          row[x] = (static_cast<float>(stored[x]) * slope) + intercept;
      }
      sums[z] = sum_slice(volume, z);
    }
  });
}

}  // namespace
}  // namespace boldloop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boldloop {

HWY_EXPORT(fill_slices);

void PaddedVolume::fill(const void* stored, VoxelType type, float slope, float intercept) {
  HWY_DYNAMIC_DISPATCH(fill_slices)(stored, type, slope, intercept, *this, slice_sums_.data());
}

}  // namespace boldloop
#endif
