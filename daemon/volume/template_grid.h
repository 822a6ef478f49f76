#pragma once

#include "volume/grid.h"

namespace boldloop {

// Headers rarely say that an image is in a template's space, but its grid tells: a template's is
// made by hand, on round numbers around the anterior commissure, and a scanner's is not.

// Its axes are the world's, in any order and direction.
bool is_axis_aligned(const Grid& grid);

// It has round numbers, and the size and centre of MNI's or Talairach's box.
bool is_template_grid(const Grid& grid);

// It lies within that box, with round numbers and cubic voxels or on the lattice of a resampled
// template. Or it is fsaverage's cube.
bool may_be_from_template(const Grid& grid);

// It is square to the axes around the origin, where programs put an image that has no position.
bool is_centred(const Grid& grid);

// The voxels of one lie on the other's, though either may reach further or be stored otherwise.
bool shares_voxels(const Grid& a, const Grid& b);

}  // namespace boldloop
