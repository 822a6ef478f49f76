#include "preprocess/reference.h"

#include <algorithm>

#include "base/error.h"
#include "preprocess/site_stages.h"
#include "volume/mask.h"

namespace boldloop {

Reference make_reference(const PackedVolume& first, const Settings& settings) {
  Volume volume = unpacked(first);
  if (!SiteStages(settings.preprocess.site_stages).process(volume))
    throw InputError("a site stage rejected it");
  Mask brain = brain_mask(volume);
  if (brain.empty()) throw InputError("it is blank");
  volume.voxels = volume.voxels.isFinite().select(volume.voxels, 0);
  return {std::move(volume), std::move(brain)};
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
