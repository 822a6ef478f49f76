#pragma once

#include <vector>

#include "volume/volume.h"

namespace boldloop {

enum class Freedom : std::uint8_t { kRigid, kAffine };

// Registers two images of any contrast by normalised mutual information (Studholme et al. 1999),
// over `voxels` of the fixed one. The result takes its world coordinates to the moving one's.
// The search goes on from whichever start does best.
Eigen::Affine3d match_images(const Volume& fixed, const Mask& voxels, const Volume& moving,
                             const std::vector<Eigen::Affine3d>& starts, Freedom freedom);

}  // namespace boldloop
