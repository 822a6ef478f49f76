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

constexpr float kRingingShare = 0.05F;  // Of a mask's peak. Interpolation undershoots by less.

// Its distinct values besides 0, counted up to `most`.
std::size_t count_levels(const Volume& image, std::size_t most) {
  std::set<float> levels;
  for (const float value : image.voxels) {
    if (std::abs(value) > 0 && levels.size() < most) levels.insert(value);
  }
  return levels.size();
}

// Much of what is not 0 is the tail of a probability or a blur, far outside what was meant.
bool is_faint(const Volume& image) {
  // Whole numbers are labels, unless there are as many as per cents give.
  constexpr std::size_t kFewestPerCents = 30;
  const Eigen::ArrayXf sizes = image.voxels.isFinite().select(image.voxels.abs(), 0);
  const bool are_whole = (sizes == sizes.round()).all();
  if (are_whole && count_levels(image, kFewestPerCents) < kFewestPerCents) return false;
  const float peak = sizes.maxCoeff();
  // A thresholded map of t values may peak far above its threshold, but a probability cannot.
  const bool is_probability = peak <= (are_whole ? 100.0F : 1.001F);
  const float faint = (is_probability ? 0.25F : kRingingShare) * peak;
  return 3 * (sizes > 0 && sizes < faint).count() > (sizes > 0).count();
}

[[noreturn]] void refuse_map(std::string_view kind) {
  throw InputError(
      "is {}, and every voxel that is not 0 would count alike. Threshold it or choose a label, so "
      "that it is 1 in the region and 0 elsewhere.",
      kind);
}

// Training can choose among the voxels of a few labels or of a thresholded map's clusters, so those
// pass unless the mask `must_be_plain`.
void refuse_if_map(const Volume& image, bool must_be_plain) {
  const Eigen::ArrayXf values = image.voxels.isNaN().select(0, image.voxels);
  const float low = -values.minCoeff(), high = values.maxCoeff();
  if (must_be_plain && std::min(low, high) > kRingingShare * std::max(low, high))
    refuse_map("a signed map, with positive and negative values");
  const bool has_labels = (values == values.round()).all() && count_levels(image, 2) > 1;
  if (must_be_plain && has_labels) refuse_map("an atlas or a map, with several labels or levels");
  if (is_faint(image)) refuse_map("a map that is faint in many places, as of probabilities");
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
      "seems to be in a template's space, such as MNI, since its grid has a template's "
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
  refuse_if_map(image, is_region || is_wide);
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
    refuse_if_map(image.volume, use == MaskUse::kRegion);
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
