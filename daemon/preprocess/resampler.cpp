#include "preprocess/resampler.h"

#include <utility>

namespace boldloop {

Resampler::Resampler(const Grid& reference, const Mask& voxels, double fwhm_mm)
    : points_(reference, voxels),
      fwhm_mm_(fwhm_mm),
      filter_(reference.size),
      values_(points_.capacity()) {
  for (const int voxel : voxels) bounds_.extend(reference.voxel_at(voxel).cast<double>().matrix());
  filtered_.resize(reference.size);
}

RowRange Resampler::rows_needed(const Eigen::Affine3d& map, const Grid& grid) const {
  const Eigen::AlignedBox3d box = bounds_.transformed(map);
  const Eigen::Array2i size = grid.size.tail<2>();
  const auto row_at = [&](const Eigen::Vector3d& corner) -> Eigen::Array2i {
    return corner.tail<2>().array().max(0).min(size.cast<double>() - 1).cast<int>();
  };
  // The spline reaches one row back and two on; one more each way allows for rounding.
  return {(row_at(box.min()) - 2).max(0), (row_at(box.max()) + 4).min(size)};
}

void Resampler::resample(const PaddedVolume& volume, const Grid& grid, const Eigen::Affine3d& map,
                         Stopwatch& stopwatch) {
  const bool is_on_voxels = (map.matrix().array() - map.matrix().array().round()).isZero(1e-6);
  const std::pair design{
      sigma_voxels(grid, fwhm_mm_).matrix().eval(),
      is_on_voxels ? Filter::Output::kVoxels : Filter::Output::kSplineCoefficients};
  if (std::exchange(design_, design) != design) filter_.design(design.first, design.second);
  filter_.apply(volume, rows_needed(map, grid), filtered_);
  stopwatch.lap(Step::kSmooth);

  if (is_on_voxels) {
    for (int i = 0; i < points_.count(); ++i) {
      const Eigen::Array3i at =
          nearest_voxel(map, points_[i].cast<int>()).max(0).min(grid.size - 1);
      values_[i] = filtered_.row(at.y(), at.z())[at.x()];
    }
  } else {
    sample_spline(filtered_, map, points_, values_.data());
  }
  map_ = map.cast<float>();
  stopwatch.lap(Step::kResample);
}

double Resampler::share_out_of_view() const {
  const Eigen::Array3f size = filtered_.size().cast<float>();
  int count = 0;
  for (int i = 0; i < points_.count(); ++i) {
    const Eigen::Array3f at = map_ * Eigen::Vector3f(points_[i]);
    if ((at < -1 || at > size).any()) ++count;  // The edge stands in well for one voxel more.
  }
  return 1.0 * count / points_.count();
}

Eigen::ArrayXf transformed(const Volume& volume, const Eigen::Isometry3d& movement,
                           double fwhm_mm) {
  const Grid& grid = volume.grid;
  PaddedVolume padded;
  padded.assign(volume);
  Resampler resampler(grid, whole_grid(grid), fwhm_mm);
  Stopwatch unused;
  resampler.resample(padded, grid, voxel_map(grid, grid, movement.inverse()), unused);
  return resampler.values();
}

}  // namespace boldloop
