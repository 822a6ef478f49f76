#include "preprocess/measurer.h"

namespace boldloop {

Measurer::Measurer(const Reference& reference, const Settings& settings, double tr_s,
                   const Mask& voxels)
    : discard_volumes_(settings.run.discard_volumes),
      tr_s_(tr_s),

      grid_(reference.volume.grid),

      spatial_(reference, SpatialOptions(settings), tr_s, voxels),
      settling_(settings.artifact, grid_, spatial_.landmark_voxels()),
      artifacts_(settings.artifact, spatial_.landmark_values().size()),
      measurement_{.values = Eigen::ArrayXf::Zero(std::ssize(voxels)),
                   .signals = Signals::Values::Zero(signal_count(reference))} {}

const Measurement& Measurer::push(const VolumeView& packed, int volume_index,
                                  Stopwatch& stopwatch) {
  measurement_.begins_anew = false;
  if (packed.is_missing()) {
    measurement_.status = Status::kMissing;
  } else if (volume_index < discard_volumes_) {
    measurement_.status = Status::kDiscarded;
  } else {
    measurement_.status = spatial_.push(packed, volume_index, stopwatch);
    if (measurement_.status == Status::kOk) measure(packed.grid, volume_index);
  }
  return measurement_;
}

void Measurer::measure(const Grid& grid, int volume_index) {
  const bool has_dark_slice = spatial_.has_dark_slice();
  const Motion motion = to_motion(spatial_.pose(), grid_);
  measurement_.values = spatial_.values();
  measurement_.signals << volume_index * tr_s_, motion.translation_mm,
      kHeadRadiusMm * motion.rotation_rad, spatial_.tissue_means();
  settling_.narrow_view(voxel_map(grid_, grid, spatial_.pose()), grid.size);
  measurement_.begins_anew =
      !has_dark_slice && settling_.begins_anew(spatial_.landmark_values(), spatial_.mismatch());
  if (measurement_.begins_anew) artifacts_.forget();
  if (has_dark_slice) artifacts_.measure(motion, spatial_.landmark_values());
  if (has_dark_slice || artifacts_.is_artifact(motion, spatial_.landmark_values()))
    measurement_.status = Status::kArtifact;
  measurement_.displacement_mm = artifacts_.displacement_mm();
  measurement_.dvars = artifacts_.dvars();
}

}  // namespace boldloop
