#pragma once

#include <algorithm>
#include <functional>

#include "decode/readout.h"

namespace boldloop {

// A voxel's place in NumPy's order, in which the last axis runs fastest.
inline int numpy_index(const Grid& grid, int voxel) {
  const Eigen::Array3i at = grid.voxel_at(voxel);
  return (((at.x() * grid.size.y()) + at.y()) * grid.size.z()) + at.z();
}

// Those that a lab's own code gets: the regions', one region after another, or else the mask's.
// Each is in NumPy's order, so that they line up with weights[mask].
inline std::vector<Mask> shared_masks(const Model& model) {
  std::vector<Mask> masks = model.reference.regions;
  if (masks.empty()) masks = {model.mask};
  for (Mask& mask : masks)
    std::ranges::sort(mask, {}, std::bind_front(numpy_index, model.reference.volume.grid));
  return masks;
}

// The cleaned voxels themselves, in per cent, or as t values for trials. None is published.
class VoxelReadout final : public Readout {
 public:
  static bool applies(const ReadoutContext& context) { return context.wants_voxels; }

  explicit VoxelReadout(const ReadoutContext& context)
      : VoxelReadout(context, shared_masks(context.model)) {}

  [[nodiscard]] const Eigen::ArrayXf& voxels() const { return voxels_; }

 private:
  VoxelReadout(const ReadoutContext& context, const std::vector<Mask>& masks)
      : Readout(context.channels.add({masks, false, {context.settings, context.baseline}}), {}),
        unit_(is_by_trial(context.settings) ? 1 : 100) {
    for (const Mask& mask : masks) voxels_.resize(voxels_.size() + std::ssize(mask));
  }

  void read(const Eigen::ArrayXf& features, Eigen::ArrayXd& /*values*/) override {
    voxels_ = unit_ * features;
  }

  float unit_;
  Eigen::ArrayXf voxels_;
};

}  // namespace boldloop
