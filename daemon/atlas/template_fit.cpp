#include "atlas/template_fit.h"

#include <algorithm>

#include "atlas/matching.h"
#include "base/error.h"
#include "preprocess/resampler.h"
#include "volume/mask.h"
#include "volume/nifti.h"

namespace boldloop {
namespace {

// The brain's outline is the surest landmark, so a rim around it takes part.
constexpr double kRimMm = 6;
// A thinner slab fits at many heights.
constexpr double kMinSlabMm = 60;
constexpr double kMinOverlap = 0.75, kOverlapSlack = 0.04;

Eigen::Vector3d position_mm(const Grid& grid, int index) {
  return grid.to_world * grid.voxel_at(index).cast<double>().matrix();
}

// Of the head's top, since a scan may take in any length of neck.
Eigen::Vector3d head_centre_mm(const Volume& volume) {
  constexpr double kHeadHeightMm = 140;
  constexpr int kStride = 7;
  const float mean = volume.voxels.isFinite().select(volume.voxels, 0).mean();
  std::vector<Eigen::Vector3d> bright{volume.grid.centre_mm()};
  for (int i = 0; i < volume.voxels.size(); i += kStride) {
    if (volume.voxels[i] > mean) bright.push_back(position_mm(volume.grid, i));
  }
  const auto height = [](const Eigen::Vector3d& at) { return at.z(); };
  const double top_mm = height(std::ranges::max(bright, {}, height));
  std::erase_if(bright, [&](const auto& at) { return at.z() < top_mm - kHeadHeightMm; });
  return Eigen::Matrix3Xd::Map(bright.front().data(), 3, std::ssize(bright)).rowwise().mean();
}

// Centre on centre, at several heights and nods.
std::vector<Eigen::Affine3d> starts_between(const Volume& fixed, const Volume& moving) {
  const Eigen::Translation3d from(-head_centre_mm(fixed)), to(head_centre_mm(moving));
  std::vector<Eigen::Affine3d> starts;
  for (const double rise_mm : {-12.0, 12.0}) {
    for (const double nod_rad : {0.0, -0.35, 0.35}) {
      starts.emplace_back(to * Eigen::Translation3d(0, 0, rise_mm) *
                          Eigen::AngleAxisd(nod_rad, Eigen::Vector3d::UnitX()) * from);
    }
  }
  return starts;
}

double thickness_mm(const Grid& grid) {
  return (grid.size.cast<double>() * grid.voxel_mm()).minCoeff();
}

// The brain alone, evenly lit. The coils' shading would otherwise pass for anatomy.
Volume flattened_brain(const Reference& reference) {
  constexpr double kShadingFwhmMm = 30;
  const Volume inside = mask_image(reference.brain, reference.volume.grid);
  const Volume brain{inside.grid, reference.volume.voxels * inside.voxels};
  const auto blurred = [](const Volume& volume) {
    return transformed(volume, Eigen::Isometry3d::Identity(), kShadingFwhmMm);
  };
  return {brain.grid,
          (brain.voxels > 0).select(brain.voxels * blurred(inside) / blurred(brain), 0)};
}

Eigen::Affine3d fit_directly(const Reference& reference, const Volume& brain) {
  const Grid& grid = reference.volume.grid;
  if (thickness_mm(grid) < kMinSlabMm) {
    throw InputError(
        "it is a slab of {:.0f} mm, too thin to fit a template to. Give the participant's "
        "anatomical scan with --anat, or masks of your own with offline.normalise_mm = [].",
        thickness_mm(grid));
  }
  const Volume stripped = flattened_brain(reference);
  return match_images(stripped, dilate(reference.brain, grid, kRimMm), brain,
                      starts_between(stripped, brain), Freedom::kAffine);
}

// Dice's coefficient.
double overlap_of(const Reference& reference, const TemplateFit& fit) {
  const Mask placed = mask_on_grid(fit.from_template(fit.brain), reference.volume.grid);
  Mask shared;
  std::ranges::set_intersection(placed, reference.brain, std::back_inserter(shared));
  return 2.0 * static_cast<double>(shared.size()) /
         static_cast<double>(placed.size() + reference.brain.size());
}

// The headers put the two scans of one session close together already.
Eigen::Affine3d fit_through(const Reference& reference, const Volume& anat, const Volume& brain) {
  const Eigen::Affine3d to_anat = match_images(
      flattened_brain(reference), dilate(reference.brain, reference.volume.grid, kRimMm), anat,
      {Eigen::Affine3d::Identity()}, Freedom::kRigid);
  const Mask voxels = dilate(mask_on_grid(brain, brain.grid), brain.grid, kRimMm / 2);
  return match_images(brain, voxels, anat, starts_between(brain, anat), Freedom::kAffine)
             .inverse() *
         to_anat;
}

}  // namespace

Volume TemplateFit::from_template(Volume image) const {
  image.grid.to_world = to_template.inverse() * image.grid.to_world;
  return image;
}

Volume TemplateFit::in_template(Volume image) const {
  image.grid.to_world = to_template * image.grid.to_world;
  return image;
}

Volume read_atlas_image(const Path& path) {
  if (std::error_code ignored; !exists(path, ignored)) {
    throw InputError(
        "{}: does not exist. Install Debian's mricron-data, or set atlas.brain and atlas.labels.",
        path.string());
  }
  return about(path.string(), [&] { return unpacked(open_nifti(path)->next()); });
}

TemplateFit fit_template(const Reference& reference, const std::optional<NamedImage>& anat,
                         const Settings& settings) {
  TemplateFit fit{Eigen::Affine3d::Identity(), read_atlas_image(settings.atlas.brain), 0};
  if (!(fit.brain.voxels > 0).any())
    throw InputError("{}: is blank. Correct atlas.brain.", settings.atlas.brain.string());
  fit.to_template =
      anat ? fit_through(reference, anat->volume, fit.brain) : fit_directly(reference, fit.brain);
  fit.overlap = overlap_of(reference, fit);
  // A brain that is centimetres out still overlaps well, so a direct fit sets the standard if it
  // can.
  double needed = kMinOverlap;
  if (anat && thickness_mm(reference.volume.grid) >= kMinSlabMm)
    needed =
        std::max(needed, overlap_of(reference, {fit_directly(reference, fit.brain), fit.brain, 0}) -
                             kOverlapSlack);
  if (fit.overlap >= needed) return fit;
  throw InputError(
      "the template does not fit it: the two brains overlap by {:.2f}, and {:.2f} is needed. {}",
      fit.overlap, needed,
      anat ? fmt::format("Check that {} is this head, in this session's scanner coordinates.",
                         anat->name)
           : "Check its orientation, or give the participant's anatomical scan with --anat.");
}

}  // namespace boldloop
