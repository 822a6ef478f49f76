#include "preprocess/spatial.h"

#include <algorithm>

namespace boldloop {

SpatialStages::SpatialStages(const Reference& reference, const Settings& settings,
                             const Mask& voxels)
    : site_stages_(settings),
      grid_(reference.volume.grid),
      brain_(reference.brain),
      registration_(reference, settings.preprocess.motion),
      resampler_(grid_, voxels, settings.preprocess.fwhm_mm) {
  padded_.resize(grid_.size);
}

bool SpatialStages::is_brain_finite(const Volume& volume, const Eigen::Affine3d& map) const {
  return std::ranges::all_of(brain_, [&](int index) {
    const Eigen::Array3i voxel = nearest_voxel(map, grid_.voxel_at(index));
    return !volume.grid.contains(voxel) ||
           std::isfinite(volume.voxels[volume.grid.index_of(voxel)]);
  });
}

void SpatialStages::reset() {
  site_stages_.reset();
  registration_.reset();
}

Status SpatialStages::push(Volume& volume, Stopwatch& stopwatch) {
  const bool is_accepted = site_stages_.process(volume);
  const bool is_finite = padded_.assign(volume);
  stopwatch.lap(Step::kUnpack);
  const bool is_aligned = registration_.align(padded_, volume.grid);
  stopwatch.lap(Step::kMotion);
  const Eigen::Affine3d map = voxel_map(grid_, volume.grid, pose());
  resampler_.resample(padded_, volume.grid, map, stopwatch);
  if (!is_accepted) return Status::kRejected;
  // Some programs write NaN outside the head, where it does no harm.
  if (!is_finite && !is_brain_finite(volume, map)) return Status::kBadValues;
  if (!is_aligned) return Status::kUnaligned;
  return std::isfinite(values().sum()) ? Status::kOk : Status::kBadValues;
}

}  // namespace boldloop
