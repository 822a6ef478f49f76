#include "preprocess/spatial.h"

#include <algorithm>

#include "preprocess/artifacts.h"

namespace boldloop {

SpatialStages::SpatialStages(const Reference& reference, const SpatialOptions& options, double tr_s,
                             const Mask& voxels)
    : site_stages_(options.site_stages),
      slice_timing_(reference, options.slice_timing, options.slice_times_s, tr_s),
      grid_(reference.volume.grid),
      tr_s_(tr_s),
      brain_(reference.brain),
      slice_drop_(options.slice_drop),
      changes_volumes_(options.slice_timing || !options.site_stages.empty()),
      volume_(reference.volume),
      registration_(reference, options.motion),
      resampler_(grid_, voxels, options.fwhm_mm),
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

Status SpatialStages::push(const VolumeView& packed, int volume_index, Stopwatch& stopwatch) {
  bool is_finite = padded_.assign(packed), is_accepted = true;
  has_dark_slice_ = find_dark_slice(padded_, slice_drop_).has_value();
  if (changes_volumes_ || !is_finite) unpack(packed, volume_);
  if (changes_volumes_) {
    is_accepted = site_stages_.process(volume_);
    slice_timing_.correct(volume_, volume_index);
    is_finite = padded_.assign(volume_);
  }
  stopwatch.lap(Step::kUnpack);
  const bool is_aligned = registration_.align(padded_, packed.grid);
  stopwatch.lap(Step::kMotion);
  const Eigen::Affine3d map = voxel_map(grid_, packed.grid, pose());
  tissues_.measure(padded_, map);
  resampler_.resample(padded_, packed.grid, map, stopwatch);
  Status status = std::isfinite(values().sum()) ? Status::kOk : Status::kBadValues;
  if (!is_aligned) status = Status::kUnaligned;
  // Some programs write NaN outside the head, where it does no harm.
  if (!is_finite && !is_brain_finite(volume_, map)) status = Status::kBadValues;
  if (!is_accepted) status = Status::kRejected;
  if (status != Status::kOk) slice_timing_.reset();  // Or it would spoil the next volume too.
  return status;
}

}  // namespace boldloop
