#pragma once

#include "console/run_maps.h"
#include "decode/model.h"
#include "preprocess/resampler.h"
#include "proto/console.pb.h"

namespace boldloop {

// The latest run's images, in the reference's space.
class Brain {
 public:
  // The model may be null. Another run or model begins the maps anew.
  void take(const pb::Prediction& prediction, const PackedVolume& volume,
            const std::shared_ptr<const Model>& model, double task_response);

  [[nodiscard]] pb::BrainView view(const pb::BrainRequest& request, bool is_blind);
  // The median over the brain.
  [[nodiscard]] std::optional<double> temporal_snr() const;

 private:
  Eigen::ArrayXf aligned(Resampler& resampler) const;
  // From -1 to 1 for each voxel; empty if there is nothing to show.
  Eigen::ArrayXf overlay(const pb::BrainRequest& request, std::string& legend) const;
  Eigen::ArrayXf weights(unsigned class_index, std::string& legend) const;

  std::shared_ptr<const Model> model_;
  pb::Prediction prediction_;
  PackedVolume volume_;
  PaddedVolume padded_;
  std::optional<Resampler> brain_resampler_;
  Eigen::ArrayXf whole_;  // The latest volume, aligned once a page asks for it.
  RunMaps maps_;
};

}  // namespace boldloop
