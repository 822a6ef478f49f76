#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "volume/grid.h"

namespace boldloop {

// Siemens tiles a volume's slices, row by row, into the smallest square grid that holds them.
inline int mosaic_side(int slice_count) {
  return static_cast<int>(std::ceil(std::sqrt(slice_count)));
}

// `mosaic` must hold the whole grid of tiles.
inline std::string untile(std::string_view mosaic, const Eigen::Array3i& size,
                          std::size_t voxel_bytes) {
  const std::size_t side = mosaic_side(size.z());
  const std::size_t row_bytes = size.x() * voxel_bytes;
  std::string voxels;
  voxels.reserve(size.prod() * voxel_bytes);
  for (int z = 0; z < size.z(); ++z) {
    for (int y = 0; y < size.y(); ++y) {
      const std::size_t row = (z / side * size.y()) + y;
      voxels.append(mosaic.substr(((row * side) + (z % side)) * row_bytes, row_bytes));
    }
  }
  return voxels;
}

}  // namespace boldloop
