#include "preprocess/placement.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "preprocess/measurement.h"
#include "volume/mask.h"
#include "volume/template_grid.h"

namespace boldloop {
namespace {

// A mask that takes this share of the scanned brain is of the whole brain or a whole tissue.
constexpr double kBrainWideShare = 1.0 / 3;

double share_of(std::size_t part, std::size_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

std::size_t count_shared(const Mask& a, const Mask& b) {
  return std::ranges::count_if(a, [&](int voxel) { return std::ranges::binary_search(b, voxel); });
}

[[noreturn]] void refuse_template(std::string_view evidence) {
  throw InputError(
      "is in a template's space, such as MNI, and not the participant's: {}. It would land "
      "centimetres off. Name the region to boldloop roi, or register the mask to a run of this "
      "session and save it on that run's grid.",
      evidence);
}

void refuse_if_template(const NamedImage& image) {
  if (image.space == StatedSpace::kTemplate && is_axis_aligned(image.volume.grid))
    refuse_template("its header says so");
  if (is_template_grid(image.volume.grid)) refuse_template("its grid is a template's");
}

// What its values are, if they are no mask's; otherwise empty.
std::string_view kind_of_map(const Volume& image) {
  constexpr float kRingingShare = 0.05F;  // Interpolation undershoots by less.
  float low = 0, high = 0;
  bool are_whole = true;
  std::set<float> labels;
  for (const float value : image.voxels) {
    if (!(std::abs(value) > 0)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
    are_whole = are_whole && value == std::round(value);
    if (labels.size() < 2) labels.insert(value);
  }
  if (std::min(-low, high) > kRingingShare * std::max(-low, high))
    return "a signed map, with positive and negative values";
  const auto sizes = image.voxels.abs();
  if (3 * (sizes > 0 && sizes < kRingingShare * std::max(-low, high)).count() >
          (sizes > 0).count() &&
      !are_whole)
    return "a map that is faint in many places, as of probabilities";
  return are_whole && labels.size() > 1 ? "an atlas or a map, with several labels or levels" : "";
}

void refuse_if_map(const Volume& image) {
  if (const std::string_view kind = kind_of_map(image); !kind.empty()) {
    throw InputError(
        "is {}, and every voxel that is not 0 would count alike. Threshold it or choose a label, "
        "so that it is 1 in the region and 0 elsewhere.",
        kind);
  }
}

// Analyze, and NIfTI with neither qform nor sform or with the unit matrix, say nothing of where
// they lie.
Volume positioned(const NamedImage& image, const Grid& run) {
  const Grid& own = image.volume.grid;
  const bool has_runs_matrix = (own.size == run.size).all();
  if (image.space != StatedSpace::kNone && !own.to_world.isApprox(Eigen::Affine3d::Identity())) {
    if (!has_runs_matrix || !is_centred(own) || is_axis_aligned(run)) return image.volume;
    throw InputError(
        "has the run's matrix, but not its tilt and place, as if its position had been lost and "
        "made up. Save it with the header of the image that it was drawn on.");
  }
  if (has_runs_matrix) {
    spdlog::info("{}: has no position, so it is laid on the run's voxels as they are stored",
                 image.name);
    return {run, image.volume.voxels};
  }
  // A run with no position has its grid made up by the same rule.
  if (shares_voxels(own, run)) return image.volume;
  if (image.space == StatedSpace::kNone && is_centred(run) && run.to_world(0, 0) < 0 &&
      (own.size.cast<double>() * own.voxel_mm())
          .isApprox(run.size.cast<double>() * run.voxel_mm(), 0.02))
    return image.volume;
  throw InputError(
      "has no position in its header, and its {} are not the run's {}. Save it as NIfTI with a "
      "position, or on the run's own grid.",
      describe(own), describe(run));
}

void check_space(const NamedImage& image, const Grid& own, const Grid& run) {
  // Runs that have been normalised take a template's masks as they are.
  if (shares_voxels(own, run) || is_template_grid(run)) return;
  refuse_if_template(image);
  // A scanner's numbers are never round, but those of a run with no real position say nothing.
  if (is_centred(run) || !may_be_from_template(own)) return;
  throw InputError(
      "seems to be in a template's space, such as MNI, since its grid has a template's round "
      "numbers. If so, name the region to boldloop roi, or register the mask to a run of this "
      "session. If it is the participant's own, resample it to the run's grid.");
}

void check_scanned(const Volume& image, const Grid& run) {
  const Eigen::Affine3d map = voxel_map(image.grid, run);
  int count = 0, scanned_count = 0;
  for (int i = 0; i < image.voxels.size(); ++i) {
    if (!(std::abs(image.voxels[i]) > 0)) continue;
    ++count;
    if (run.contains(nearest_voxel(map, image.grid.voxel_at(i)))) ++scanned_count;
  }
  if (2 * scanned_count >= count) return;
  throw InputError(
      "only {} of its {} voxels were scanned. Place the slices over it, check that it is in this "
      "session's scanner coordinates, or cut it to the part that you mean.",
      scanned_count, count);
}

// `most_outside` is a share of the mask.
void check_on_brain(const Mask& mask, const Reference& reference, double most_outside) {
  constexpr double kMarginMm = 9;  // The brain mask misses the rim, and places of dropout.
  const std::size_t outside_count =
      mask.size() - count_shared(mask, dilate(reference.brain, reference.volume.grid, kMarginMm));
  if (share_of(outside_count, mask.size()) <= most_outside) return;
  throw InputError(
      "{} of its {} voxels in view lie well outside the brain. Check that it is this "
      "participant's, in this session's scanner coordinates and not a template's.",
      outside_count, mask.size());
}

Mask checked_mask(const NamedImage& given, const Reference& reference, MaskUse use) {
  constexpr double kWholeBrainShare = 0.9;
  const Grid& run = reference.volume.grid;
  const Volume image = positioned(given, run);
  check_space(given, image.grid, run);
  Mask mask = mask_on_grid(image, run);
  const double covered = share_of(count_shared(mask, reference.brain), reference.brain.size());
  if (covered == 0) {
    throw InputError(
        "selects no voxel of the brain in the first run. Check that it is not empty, and that it "
        "is in this session's scanner coordinates.");
  }
  const bool is_region = use == MaskUse::kRegion, is_wide = covered >= kBrainWideShare;
  if (is_region || is_wide) refuse_if_map(image);
  // A slab cuts a mask of the whole brain on purpose.
  if (!is_wide) check_scanned(image, run);
  if (is_region && mask.size() > 2 * reference.brain.size())
    throw InputError("covers far more than the brain. Threshold it, so that it is 0 elsewhere.");
  // One that was drawn on the run's own voxels lies where it was meant to, unless it is far off.
  if (const bool is_own = shares_voxels(image.grid, run);
      covered < kWholeBrainShare && (is_region || !is_own))
    check_on_brain(mask, reference, is_wide && !is_own ? 0.1 : 0.5);
  return mask;
}

}  // namespace

Mask place_mask(const NamedImage& image, const Reference& reference, MaskUse use) {
  Mask mask = about(image.name, [&] { return checked_mask(image, reference, use); });
  if (mask.size() > 2 * reference.brain.size()) {
    spdlog::warn(
        "{}: selects {} voxels, far more than the brain's {}. Any non-zero voxel counts, so "
        "threshold it first.",
        image.name, mask.size(), reference.brain.size());
  }
  return mask;
}

void check_mask_for_scanner(const NamedImage& image, MaskUse use) {
  about(image.name, [&] {
    refuse_if_template(image);
    if (use == MaskUse::kRegion) refuse_if_map(image.volume);
    if (!(image.volume.voxels.abs() > 0).any())
      throw InputError("selects no voxel, since it is empty. Check its threshold.");
  });
}

void add_tissue(const NamedImage& image, Reference& reference) {
  if (reference.tissues.size() == kMaxTissues)
    throw InputError("{}: is a tissue mask too many. Give at most {}.", image.name, kMaxTissues);
  reference.tissues.push_back(place_mask(image, reference, MaskUse::kRegion));
}

}  // namespace boldloop
