#pragma once

#include "base/settings.h"
#include "preprocess/registration.h"
#include "preprocess/resampler.h"
#include "preprocess/site_stages.h"
#include "preprocess/slice_timing.h"
#include "preprocess/status.h"
#include "preprocess/tissues.h"

namespace boldloop {

struct SpatialOptions : Settings::Preprocess {
  explicit SpatialOptions(const Settings& settings = {})
      : Preprocess(settings.preprocess),
        slice_drop(settings.artifact.slice_drop),
        slice_times_s(settings.run.slice_times_s) {}

  double slice_drop;
  std::vector<double> slice_times_s;  // Empty for the reference's.
};

// The stages that work on whole volumes: a site's own, slice timing, motion correction and
// smoothing.
class SpatialStages {
 public:
  // `voxels` are those of the reference that later stages need.
  SpatialStages(const Reference& reference, const SpatialOptions& options, double tr_s,
                const Mask& voxels);

  // Refuses volumes that these stages cannot bring into the reference's space.
  void check_protocol(const Grid& grid, double tr_s, std::string_view reference_name) const;

  // Whatever the status, values() are then those at the best pose known.
  Status push(const VolumeView& packed, int volume_index, Stopwatch& stopwatch);

  [[nodiscard]] bool has_dark_slice() const { return has_dark_slice_; }
  [[nodiscard]] auto landmark_values() const { return registration_.samples(); }
  [[nodiscard]] std::vector<int> landmark_voxels() const { return registration_.sample_voxels(); }
  [[nodiscard]] double mismatch() const { return registration_.mismatch(); }
  [[nodiscard]] auto values() const { return resampler_.values(); }
  [[nodiscard]] const Resampler& resampler() const { return resampler_; }
  [[nodiscard]] const Eigen::ArrayXd& tissue_means() const { return tissues_.means(); }
  [[nodiscard]] const Eigen::Isometry3d& pose() const { return registration_.pose(); }

 private:
  [[nodiscard]] bool is_brain_finite(const Volume& volume, const Eigen::Affine3d& map) const;

  SiteStages site_stages_;
  SliceTiming slice_timing_;
  Grid grid_;
  double tr_s_;
  Mask brain_;
  double slice_drop_;
  bool changes_volumes_, has_dark_slice_ = false;
  Volume volume_;  // Filled only for the stages that change it, or to look for NaN.
  PaddedVolume padded_;
  Registration registration_;
  Resampler resampler_;
  TissueMeans tissues_;
};

}  // namespace boldloop
