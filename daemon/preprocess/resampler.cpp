#include "preprocess/resampler.h"

#include <utility>

namespace boldloop {

Resampler::Resampler(const Grid& reference, const Mask& voxels, double fwhm_mm)
    : points_(reference, voxels),
      bounds_(reference.size.z()),
      rows_(reference.size.maxCoeff()),
      fwhm_mm_(fwhm_mm),
      filter_(reference.size),
      values_(points_.capacity()) {
  for (const int index : voxels) {
    const Eigen::Array3i voxel = reference.voxel_at(index);
    bounds_[voxel.z()].extend(voxel.cast<double>().matrix());
  }
  filtered_.resize(reference.size);
}

Rows Resampler::rows_needed(const Eigen::Affine3d& map, const Grid& grid) {
  const Eigen::Array2i size = grid.size.tail<2>();
  const auto row_at = [&](const Eigen::Vector3d& corner) -> Eigen::Array2i {
    return corner.tail<2>().array().max(0).min(size.cast<double>() - 1).cast<int>();
  };
  rows_.assign(size[1], {size[0], 0});
  for (const Eigen::AlignedBox3d& bounds : bounds_) {
    if (bounds.isEmpty()) continue;
    const Eigen::AlignedBox3d box = bounds.transformed(map);
    // The spline reaches one row back and two on, from positions that it rounds more coarsely.
    const Eigen::Vector3d slack = Eigen::Vector3d::Constant(0.01);
    const Eigen::Array2i first = (row_at(box.min() - slack) - 1).max(0);
    const Eigen::Array2i last = (row_at(box.max() + slack) + 3).min(size);
    for (int z = first[1]; z < last[1]; ++z)
      rows_[z] = {std::min(rows_[z].first, first[0]), std::max(rows_[z].last, last[0])};
  }
  return rows_;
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
    const Eigen::Matrix<int, 3, 4> steps = map.affine().array().round().cast<int>();
    for (int i = 0; i < points_.count(); ++i) {
      const Eigen::Vector3i from = points_[i].cast<int>();
      const Eigen::Array3i at = (steps * from.homogeneous()).array().max(0).min(grid.size - 1);
      values_[i] = filtered_.row(at.y(), at.z())[at.x()];
    }
  } else {
    sample_spline(filtered_, map, points_, values_.data());
  }
  map_ = map.cast<float>();
  stopwatch.lap(Step::kResample);
}

int Resampler::count_out_of_view(std::span<const int> places) const {
  const Eigen::Array3f size = filtered_.size().cast<float>();
  int count = 0;
  for (const int i : places) {
    const Eigen::Array3f at = map_ * Eigen::Vector3f(points_[i]);
    if ((at < -1 || at > size).any()) ++count;  // The edge stands in well for one voxel more.
  }
  return count;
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
