#pragma once

#include "base/settings.h"
#include "preprocess/registration.h"
#include "preprocess/resampler.h"
#include "preprocess/site_stages.h"
#include "preprocess/status.h"

namespace boldloop {

// The stages that work on one volume at a time: a site's own, motion correction and smoothing.
class SpatialStages {
 public:
  // `voxels` are those of the reference that later stages need.
  SpatialStages(const Reference& reference, const Settings& settings, const Mask& voxels);

  void reset();

  // The volume must have the reference's sampling. Whatever the status, values() are then those
  // at the best pose known. A site's stages may change `volume`.
  Status push(Volume& volume, Stopwatch& stopwatch);

  [[nodiscard]] auto landmark_values() const { return registration_.samples(); }
  [[nodiscard]] auto values() const { return resampler_.values(); }
  [[nodiscard]] const Eigen::Isometry3d& pose() const { return registration_.pose(); }

 private:
  [[nodiscard]] bool is_brain_finite(const Volume& volume, const Eigen::Affine3d& map) const;

  SiteStages site_stages_;
  Grid grid_;
  Mask brain_;
  PaddedVolume padded_;
  Registration registration_;
  Resampler resampler_;
};

}  // namespace boldloop
