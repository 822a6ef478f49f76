#pragma once

#include "preprocess/reference.h"
#include "volume/run.h"

namespace boldloop {

struct NamedImage {
  std::string name;
  Volume volume;
  StatedSpace space = StatedSpace::kAny;
};

enum class MaskUse : std::uint8_t {
  kSearch,  // Training chooses among its voxels.
  kRegion,  // All its voxels are averaged.
};

// A user's mask, on the reference's grid. It is held against the reference's space, field of view
// and brain, and refused unless it fits them.
Mask place_mask(const NamedImage& image, const Reference& reference, MaskUse use);

// As much of that as can be known before a head is in the scanner.
void check_mask_for_scanner(const NamedImage& image, MaskUse use);

void add_tissue(const NamedImage& image, Reference& reference);

}  // namespace boldloop
