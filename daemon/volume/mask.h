#pragma once

#include "volume/volume.h"

namespace boldloop {

// The brain in an EPI volume, without scalp and eyes. Empty for a blank volume.
Mask brain_mask(const Volume& volume);

// The voxels of `grid` whose centres fall in a non-zero voxel of `image`, by world coordinates.
Mask mask_on_grid(const Volume& image, const Grid& grid);

// Adds every voxel within `radius_mm`.
Mask dilate(const Mask& mask, const Grid& grid, double radius_mm);

// 1 inside and 0 outside.
Volume mask_image(const Mask& mask, const Grid& grid);

}  // namespace boldloop
