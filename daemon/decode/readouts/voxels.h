#pragma once

#include "decode/readout.h"

namespace boldloop {

// Those that a lab's own code gets: the regions', one region after another, or else the mask's.
inline std::vector<Mask> shared_masks(const Model& model) {
  return model.reference.regions.empty() ? std::vector<Mask>{model.mask} : model.reference.regions;
}

// The cleaned voxels themselves, in per cent, or as t values for trials. None is published.
class VoxelReadout final : public Readout {
 public:
  static bool applies(const ReadoutContext& context) { return context.wants_voxels; }

  explicit VoxelReadout(const ReadoutContext& context)
      : Readout(context.channels.add(
                    {shared_masks(context.model), false, {context.settings, context.baseline}}),
                {}),
        unit_(is_by_trial(context.settings) ? 1 : 100) {
    for (const Mask& mask : shared_masks(context.model))
      voxels_.resize(voxels_.size() + std::ssize(mask));
  }

  [[nodiscard]] const Eigen::ArrayXf& voxels() const { return voxels_; }

 private:
  void read(const Eigen::ArrayXf& features, Eigen::ArrayXd& /*values*/) override {
    voxels_ = unit_ * features;
  }

  float unit_;
  Eigen::ArrayXf voxels_;
};

}  // namespace boldloop
