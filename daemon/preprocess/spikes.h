#pragma once

#include <Eigen/Core>

namespace boldloop {

// Notices a volume that differs from its neighbours far more than usual, as after a dropped slice
// or a jerk in mid-volume. It measures DVARS at the registration's landmarks, which are the same
// whichever voxels a decoder uses, so training and the live path flag the same volumes.
class SpikeDetector {
 public:
  explicit SpikeDetector(Eigen::Index count) : now_(count), previous_(count), last_good_(count) {}

  void reset() {
    volume_count_ = 0;
    usual_ = 0;
  }
  bool is_spike(const Eigen::Ref<const Eigen::ArrayXf>& values);

 private:
  Eigen::ArrayXf now_, previous_, last_good_;
  int volume_count_ = 0;
  float usual_ = 0;
};

}  // namespace boldloop
