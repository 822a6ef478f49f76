#pragma once

#include <Eigen/Core>

namespace boldloop {

// Squashes a voxel's change where it lies far outside the range from its baseline to its last
// value, so a response that lasts is held back for one volume at most. The curve is 3dDespike's.
class Despiker {
 public:
  explicit Despiker(Eigen::Index voxel_count)
      : previous_(Eigen::ArrayXf::Zero(voxel_count)), deviation_(previous_), removed_(previous_) {}

  // With `learns`, this volume counts in each voxel's usual deviation.
  void clean(Eigen::ArrayXf& change, bool learns);

  void forget();

  // From the volume last cleaned.
  [[nodiscard]] const Eigen::ArrayXf& removed() const { return removed_; }

 private:
  Eigen::ArrayXf previous_, deviation_, removed_;
  int step_count_ = 0;
};

}  // namespace boldloop
