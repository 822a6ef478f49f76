#pragma once

#include <array>

#include "volume/volume.h"

namespace boldloop::pyneal {

// Pyneal turns every volume to RAS+, and does not say along which axis the slices then lie.
// `slice_count` is 0 if unknown. Refuses a grid that leaves it open although it is known.
int slice_axis(const Grid& grid, int slice_count);

// Axis i of the result is axis order[i] of the input.
using AxisOrder = std::array<int, 3>;
inline constexpr AxisOrder kReversed{2, 1, 0};

Grid permuted(const Grid& grid, const AxisOrder& order);
PackedVolume permuted(const PackedVolume& volume, const AxisOrder& order);

}  // namespace boldloop::pyneal
