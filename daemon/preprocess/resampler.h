#pragma once

#include <optional>
#include <span>

#include "preprocess/stopwatch.h"
#include "volume/filter.h"
#include "volume/spline.h"

namespace boldloop {

// Smooths a volume and reads it at some of the reference's voxels. An isotropic Gaussian commutes
// with rigid movement, so smoothing comes first and shares its pass with the spline's prefilter.
class Resampler {
 public:
  Resampler(const Grid& reference, const Mask& voxels, double fwhm_mm);

  // `map` takes the reference's voxels to the volume's.
  void resample(const PaddedVolume& volume, const Grid& grid, const Eigen::Affine3d& map,
                Stopwatch& stopwatch);

  [[nodiscard]] auto values() const { return values_.head(points_.count()); }

  // Of the voxels in these places, how many were not scanned in the volume last resampled.
  [[nodiscard]] int count_out_of_view(std::span<const int> places) const;

 private:
  Rows rows_needed(const Eigen::Affine3d& map, const Grid& grid);

  Points points_;
  std::vector<Eigen::AlignedBox3d> bounds_;  // Of the voxels in each of the reference's slices.
  std::vector<RowRange> rows_;
  double fwhm_mm_;
  Filter filter_;
  std::optional<std::pair<Eigen::Vector3d, Filter::Output>> design_;
  PaddedVolume filtered_;
  Eigen::ArrayXf values_;
  Eigen::Affine3f map_ = Eigen::Affine3f::Identity();
};

// The whole volume, smoothed, after its contents have made a movement.
Eigen::ArrayXf transformed(const Volume& volume, const Eigen::Isometry3d& movement, double fwhm_mm);

}  // namespace boldloop
