#include "preprocess/reference.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/error.h"
#include "preprocess/artifacts.h"
#include "preprocess/measurement.h"
#include "preprocess/site_stages.h"
#include "volume/mask.h"

namespace boldloop {

Reference make_reference(const PackedVolume& first, const Settings& settings) {
  Volume volume = unpacked(first);
  if (!SiteStages(settings).process(volume)) {
    throw InputError(
        "a site stage rejected its first kept volume, the reference. Raise run.discard_volumes.");
  }
  PaddedVolume padded;
  padded.assign(volume);
  if (const auto slice = find_dark_slice(padded, settings.artifact.slice_drop)) {
    throw InputError(
        "slice {} of its first kept volume, the reference, has dropped out. Raise "
        "run.discard_volumes or, if that slice is always dark, set artifact.slice_drop = 0.",
        *slice);
  }
  Mask brain = brain_mask(volume);
  if (brain.empty()) {
    throw InputError(
        "its first kept volume, the reference, is blank. Raise run.discard_volumes, or check the "
        "export.");
  }
  volume.voxels = volume.voxels.isFinite().select(volume.voxels, 0);
  return {std::move(volume), std::move(brain)};
}

Mask place_mask(const NamedImage& image, const Reference& reference) {
  Mask mask = mask_on_grid(image.volume, reference.volume.grid);
  const auto is_in_brain = [&](int voxel) {
    return std::ranges::binary_search(reference.brain, voxel);
  };
  if (std::ranges::none_of(mask, is_in_brain)) {
    throw InputError(
        "{}: selects no voxel of the brain in the first run. Check that it is not empty, and that "
        "it is in this session's scanner coordinates.",
        image.name);
  }
  if (mask.size() > 2 * reference.brain.size()) {
    spdlog::warn(
        "{}: selects {} voxels, far more than the brain's {}. Any non-zero voxel counts, so "
        "threshold it first.",
        image.name, mask.size(), reference.brain.size());
  }
  return mask;
}

void add_tissue(const NamedImage& image, Reference& reference) {
  if (reference.tissues.size() == kMaxTissues)
    throw InputError("{}: is a tissue mask too many. Give at most {}.", image.name, kMaxTissues);
  reference.tissues.push_back(place_mask(image, reference));
}

void check_same_protocol(const Grid& grid, double tr_s, const Grid& expected, double expected_tr_s,
                         std::string_view expected_name) {
  // Smoothing hides a difference up to about this.
  constexpr double kMaxSizeRatio = 1.35;
  const auto sorted_mm = [](const Grid& each) {
    Eigen::Array3d voxel_mm = each.voxel_mm();
    std::ranges::sort(voxel_mm);
    return voxel_mm;
  };
  if (((sorted_mm(grid) / sorted_mm(expected)).log().abs() > std::log(kMaxSizeRatio)).any()) {
    throw InputError("its grid is {}, but {} has {}. Use runs scanned with one protocol.",
                     describe(grid), expected_name, describe(expected));
  }
  if (std::abs(tr_s - expected_tr_s) > 1e-3 * expected_tr_s) {
    throw InputError(
        "its TR is {:g} s, but {} has {:g} s. Use runs scanned with one protocol or, if the header "
        "is wrong, set run.tr_s.",
        tr_s, expected_name, expected_tr_s);
  }
}

}  // namespace boldloop
