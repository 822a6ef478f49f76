#pragma once

#include "preprocess/measurement.h"
#include "preprocess/reference.h"
#include "volume/spline.h"

namespace boldloop {

inline Eigen::Index signal_count(const Reference& reference) {
  return Signals::kGlobal + 1 + std::ssize(reference.tissues);
}

// The mean intensity of the brain, then of each tissue, from an even sample of their voxels. It
// reads the unsmoothed volume, so that grey matter does not leak into a tissue beside it.
class TissueMeans {
 public:
  explicit TissueMeans(const Reference& reference);

  // `map` takes the reference's voxels to the volume's.
  void measure(const PaddedVolume& volume, const Eigen::Affine3d& map);

  [[nodiscard]] const Eigen::ArrayXd& means() const { return means_; }

 private:
  std::vector<Points> points_;
  Eigen::ArrayXf samples_;
  Eigen::ArrayXd means_;
};

}  // namespace boldloop
