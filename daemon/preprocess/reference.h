#pragma once

#include "base/settings.h"
#include "volume/volume.h"

namespace boldloop {

// The space that every volume of a session is aligned to.
struct Reference {
  Volume volume;  // Finite throughout.
  Mask brain;
};

// Refuses a volume that shows no brain.
Reference make_reference(const PackedVolume& first, const Settings& settings);

// Refuses a run whose voxels or TR differ from those that a model is, or was, trained on.
void check_same_protocol(const Grid& grid, double tr_s, const Grid& expected, double expected_tr_s,
                         std::string_view expected_name);

}  // namespace boldloop
