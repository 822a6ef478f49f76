#pragma once

#include "volume/padded.h"

namespace boldloop {

// Positions in voxels, one column for each axis, with rows to spare for whole vectors.
class Points {
 public:
  explicit Points(int count = 0) : count_(count), xyz_(Eigen::ArrayX3f::Zero(capacity(), 3)) {}
  Points(const Grid& grid, const Mask& voxels) : Points(static_cast<int>(voxels.size())) {
    for (int i = 0; i < count_; ++i) (*this)[i] = grid.voxel_at(voxels[i]).cast<float>();
  }

  [[nodiscard]] int count() const { return count_; }
  // The length that arrays with one value for each point must have.
  [[nodiscard]] int capacity() const { return count_ + kVectorSlack; }
  [[nodiscard]] const float* axis(int index) const { return xyz_.col(index).data(); }
  [[nodiscard]] Eigen::ArrayX3f::RowXpr operator[](int i) { return xyz_.row(i); }
  [[nodiscard]] Eigen::ArrayX3f::ConstRowXpr operator[](int i) const { return xyz_.row(i); }

 private:
  int count_;
  Eigen::ArrayX3f xyz_;
};

// Evaluates the cubic B-spline whose coefficients are `volume`, where `map` takes each point.
// Points outside take the edge's value. On raw voxels this blurs a little, and alike at every
// position; on the output of an interpolating Filter it passes through the voxels.
void sample_spline(const PaddedVolume& volume, const Eigen::Affine3d& map, const Points& points,
                   float* values);

}  // namespace boldloop
