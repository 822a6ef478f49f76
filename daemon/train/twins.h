#pragma once

#include <Eigen/Core>
#include <span>
#include <string>
#include <vector>

namespace boldloop {

// A run's noise is its own. It outlives scaling, smoothing, realignment and trimming, so it shows
// two files to be versions of one scan.
class RunNoise {
 public:
  RunNoise(std::string name, int volume_count)
      : name_(std::move(name)), volume_count_(volume_count) {}

  // An aligned volume, at points that are the same in every run. Numbers rise.
  void add(int volume_index, const Eigen::Ref<const Eigen::ArrayXf>& values);

  // Refuses two that are one scan, since a fold would then test on what it was trained on.
  friend void refuse_twins(std::span<const RunNoise> runs);

 private:
  std::string name_;
  int volume_count_;
  Eigen::MatrixXf steps_;  // Points by volumes: the change from the one before, or 0.
  Eigen::VectorXf previous_;
  int previous_index_ = -2;
};

void refuse_twins(std::span<const RunNoise> runs);

}  // namespace boldloop
