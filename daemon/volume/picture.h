#pragma once

#include <array>
#include <string>
#include <vector>

#include "volume/volume.h"

namespace boldloop {

struct Overlay {
  Eigen::ArrayXf opacity;  // For each voxel, from 0 to 1.
  unsigned colour;         // 0xRRGGBB.
  bool is_outline = false;
};

// Okabe and Ito's colours, which colour-blind readers can tell apart, brightest on grey first.
inline constexpr std::array kOverlayColours{0xE69F00U, 0x56B4E9U, 0x009E73U, 0xCC79A7U,
                                            0xF0E442U, 0xD55E00U, 0x0072B2U};

inline constexpr std::array kOverlayColourNames{"orange", "sky blue",  "green", "pink",
                                                "yellow", "vermilion", "blue"};

// A PNG file with a row of slices through `focus` for each of `plane_count` planes: axial, coronal
// and sagittal, as nearly as the grid has them. The head's left or back is on the left.
std::string draw_slices(const Volume& background, const std::vector<Overlay>& overlays,
                        const Mask& focus, int plane_count);

// Likewise, with every axial slice that has a voxel of `focus`, from the lowest up.
std::string draw_every_slice(const Volume& background, const std::vector<Overlay>& overlays,
                             const Mask& focus);

}  // namespace boldloop
