#pragma once

#include <Eigen/Core>
#include <Eigen/Geometry>
#include <cstdint>
#include <string>
#include <vector>

namespace boldloop {

namespace pb {
class Grid;
}

inline constexpr std::int64_t kMaxVoxels = 1 << 26;

// Where an image's voxels lie. The first axis runs fastest.
struct Grid {
  Eigen::Array3i size = Eigen::Array3i::Zero();
  Eigen::Affine3d to_world = Eigen::Affine3d::Identity();  // Voxel index to RAS+ mm.

  [[nodiscard]] int voxel_count() const { return size.prod(); }
  [[nodiscard]] Eigen::Array3d voxel_mm() const { return to_world.linear().colwise().norm(); }
  [[nodiscard]] Eigen::Vector3d centre_mm() const {
    return to_world * ((size - 1).cast<double>() / 2).matrix();
  }
  [[nodiscard]] bool contains(const Eigen::Array3i& voxel) const {
    return (voxel >= 0 && voxel < size).all();
  }
  [[nodiscard]] int index_of(const Eigen::Array3i& voxel) const {
    return voxel.x() + (size.x() * (voxel.y() + (size.y() * voxel.z())));
  }
  [[nodiscard]] Eigen::Array3i voxel_at(int index) const {
    return {index % size.x(), index / size.x() % size.y(), index / size.x() / size.y()};
  }
};

// Indices into a grid, ascending.
using Mask = std::vector<int>;

Mask whole_grid(const Grid& grid);

// The way in for sizes and affines from outside: refuses those that no scanner makes.
Grid checked_grid(const Eigen::Array<std::int64_t, 3, 1>& size, const Eigen::Affine3d& to_world);

// The same matrix and voxel size, in whatever order and direction the axes are stored.
bool same_sampling(const Grid& a, const Grid& b);

// The same voxels, with the axes in the order and direction nearest to right, front and top.
Grid upright(const Grid& grid);

// From voxels of `from` to voxels of `to`, for a head that has moved by `motion` in between.
Eigen::Affine3d voxel_map(const Grid& from, const Grid& to,
                          const Eigen::Isometry3d& motion = Eigen::Isometry3d::Identity());

// The voxel nearest to where `map` takes `voxel`.
inline Eigen::Array3i nearest_voxel(const Eigen::Affine3d& map, const Eigen::Array3i& voxel) {
  constexpr double kFar = 1e6;  // Keeps the cast defined.
  return (map * voxel.cast<double>().matrix()).array().round().min(kFar).max(-kFar).cast<int>();
}

std::string describe(const Grid& grid);

void to_proto(const Grid& grid, pb::Grid& message);
Grid from_proto(const pb::Grid& message);

}  // namespace boldloop
