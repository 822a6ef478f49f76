#pragma once

#include <memory>

#include "base/settings.h"
#include "volume/volume.h"

namespace boldloop {

// Choosing landmarks takes as long as twenty volumes, so a reference and its copies keep them.
struct LandmarkCache;
std::shared_ptr<LandmarkCache> make_landmark_cache();

// The space that every volume of a session is aligned to.
struct Reference {
  Volume volume;  // Finite throughout.
  Mask brain;
  // NOLINTBEGIN(readability-redundant-member-init): these may be left out of an initialiser.
  std::vector<Mask> tissues{};                     // Whose mean signals are regressed out.
  std::vector<Mask> regions{}, control_regions{};  // For feedback.
  std::vector<double> slice_times_s{};             // Along the third axis; empty if unknown.
  // NOLINTEND(readability-redundant-member-init)
  std::shared_ptr<LandmarkCache> landmarks = make_landmark_cache();
};

// Refuses a volume that shows no brain. A ReferenceFinder chooses the volume.
Reference make_reference(const PackedVolume& first, const Settings& settings);

// Refuses a run whose TR differs from a model's, or whose voxels are of a quite different size.
// Matrix, position and angle are free.
void check_same_protocol(const Grid& grid, double tr_s, const Grid& expected, double expected_tr_s,
                         std::string_view expected_name);

}  // namespace boldloop
