#pragma once

#include <optional>

#include "base/settings.h"
#include "preprocess/motion.h"
#include "volume/padded.h"

namespace boldloop {

// The first slice whose mean is this share below those on both sides, if any. It needs no earlier
// volume, so it also finds a dropout that lasts, or that begins a run.
std::optional<int> find_dark_slice(const PaddedVolume& volume, double drop);

// Notices a jump of the head, and a volume that differs from its neighbours far more than usual.
// It measures DVARS at the registration's landmarks, which are the same
// whichever voxels a decoder uses, so training and the live path flag the same volumes.
class ArtifactDetector {
 public:
  ArtifactDetector(const Settings::Artifact& options, Eigen::Index landmark_count)
      : max_displacement_mm_(options.displacement_mm),
        times_usual_(static_cast<float>(options.dvars_ratio)),
        previous_(landmark_count),
        last_good_(landmark_count) {}

  bool is_artifact(const Motion& motion, const Eigen::Ref<const Eigen::ArrayXf>& landmark_values);

  // Only measures, so that the volume leaves no trace.
  void measure(const Motion& motion, const Eigen::Ref<const Eigen::ArrayXf>& landmark_values);

  void forget() {
    volume_count_ = spike_count_ = 0;
    displacement_mm_ = dvars_ = usual_ = 0;
  }

  // Of the volume last measured or judged.
  [[nodiscard]] double displacement_mm() const { return displacement_mm_; }
  [[nodiscard]] double dvars() const { return dvars_; }

 private:
  bool is_spike(const Eigen::Ref<const Eigen::ArrayXf>& values);

  double max_displacement_mm_;
  float times_usual_;
  Motion motion_;
  Eigen::ArrayXf previous_, last_good_;
  int volume_count_ = 0, spike_count_ = 0;
  double displacement_mm_ = 0;
  float dvars_ = 0, usual_ = 0;
};

}  // namespace boldloop
