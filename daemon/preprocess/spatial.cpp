#include "preprocess/spatial.h"

#include <algorithm>

namespace boldloop {

SpatialStages::SpatialStages(const Reference& reference, const Settings& settings, double tr_s,
                             const Mask& voxels)
    : site_stages_(settings),
      slice_timing_(reference, settings, tr_s),
      grid_(reference.volume.grid),
      tr_s_(tr_s),
      brain_(reference.brain),
      registration_(reference, settings.preprocess.motion),
      resampler_(grid_, voxels, settings.preprocess.fwhm_mm),
      tissues_(reference) {
  padded_.resize(grid_.size);
}

bool SpatialStages::is_brain_finite(const Volume& volume, const Eigen::Affine3d& map) const {
  return std::ranges::all_of(brain_, [&](int index) {
    const Eigen::Array3i voxel = nearest_voxel(map, grid_.voxel_at(index));
    return !volume.grid.contains(voxel) ||
           std::isfinite(volume.voxels[volume.grid.index_of(voxel)]);
  });
}

void SpatialStages::check_protocol(const Grid& grid, double tr_s,
                                   std::string_view reference_name) const {
  check_same_protocol(grid, tr_s, grid_, tr_s_, reference_name);
  slice_timing_.check(grid);
}

Status SpatialStages::push(Volume& volume, int volume_index, Stopwatch& stopwatch) {
  const bool is_accepted = site_stages_.process(volume);
  slice_timing_.correct(volume, volume_index);
  const bool is_finite = padded_.assign(volume);
  stopwatch.lap(Step::kUnpack);
  const bool is_aligned = registration_.align(padded_, volume.grid);
  stopwatch.lap(Step::kMotion);
  const Eigen::Affine3d map = voxel_map(grid_, volume.grid, pose());
  tissues_.measure(padded_, map);
  resampler_.resample(padded_, volume.grid, map, stopwatch);
  Status status = std::isfinite(values().sum()) ? Status::kOk : Status::kBadValues;
  if (!is_aligned) status = Status::kUnaligned;
  // Some programs write NaN outside the head, where it does no harm.
  if (!is_finite && !is_brain_finite(volume, map)) status = Status::kBadValues;
  if (!is_accepted) status = Status::kRejected;
  if (status != Status::kOk) slice_timing_.reset();  // Or it would spoil the next volume too.
  return status;
}

}  // namespace boldloop
