#include "volume/grid.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/error.h"
#include "proto/volume.pb.h"

namespace boldloop {
namespace {

constexpr std::int64_t kMaxAxisVoxels = 2048;
constexpr double kMinVoxelMm = 0.05;
constexpr double kMaxVoxelMm = 50;
constexpr double kMaxOriginMm = 10'000;

using AffineRows = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>;

}  // namespace

Mask whole_grid(const Grid& grid) {
  Mask mask(grid.voxel_count());
  std::ranges::iota(mask, 0);
  return mask;
}

Grid checked_grid(const Eigen::Array<std::int64_t, 3, 1>& size, const Eigen::Affine3d& to_world) {
  if ((size < 1).any() || (size > kMaxAxisVoxels).any() || size.prod() > kMaxVoxels) {
    throw InputError(
        "claims {}×{}×{} voxels, but the limits are 1 to {} on an axis and {} in a volume. Check "
        "its header.",
        size.x(), size.y(), size.z(), kMaxAxisVoxels, kMaxVoxels);
  }
  Grid grid{size.cast<int>(), to_world};
  const Eigen::Array3d voxel_mm = grid.voxel_mm();
  const bool is_usable = to_world.matrix().allFinite() &&
                         (voxel_mm >= kMinVoxelMm && voxel_mm <= kMaxVoxelMm).all() &&
                         std::abs(to_world.linear().determinant()) > 0.5 * voxel_mm.prod() &&
                         to_world.translation().norm() < kMaxOriginMm;
  if (!is_usable) {
    throw InputError(
        "has no usable position in space ({}). Its affine needs three distinct axes and voxels of "
        "{} to {} mm.",
        describe(grid), kMinVoxelMm, kMaxVoxelMm);
  }
  return grid;
}

bool same_sampling(const Grid& a, const Grid& b) {
  const Eigen::Array3d a_mm = a.voxel_mm();
  const Eigen::Array3d b_mm = b.voxel_mm();
  std::array<int, 3> order{0, 1, 2};
  do {
    if ((a.size == b.size(order)).all() && ((a_mm - b_mm(order)).abs() < 0.01 * a_mm).all()) {
      return true;
    }
  } while (std::ranges::next_permutation(order).found);
  return false;
}

Grid upright(const Grid& grid) {
  Eigen::Matrix3d cosines = grid.to_world.linear().colwise().normalized().cwiseAbs();
  Grid turned = grid;
  for (int i = 0; i < 3; ++i) {
    int world = 0, axis = 0;
    cosines.maxCoeff(&world, &axis);
    cosines.row(world).setConstant(-1);
    cosines.col(axis).setConstant(-1);
    const Eigen::Vector3d step = grid.to_world.linear().col(axis);
    turned.size[world] = grid.size[axis];
    turned.to_world.linear().col(world) = step[world] < 0 ? -step : step;
    if (step[world] < 0) turned.to_world.translation() += (grid.size[axis] - 1) * step;
  }
  return turned;
}

Eigen::Affine3d voxel_map(const Grid& from, const Grid& to, const Eigen::Isometry3d& motion) {
  return to.to_world.inverse() * motion * from.to_world;
}

std::string describe(const Grid& grid) {
  const Eigen::Array3d mm = grid.voxel_mm();
  return fmt::format("{}×{}×{} voxels of {:.3g}×{:.3g}×{:.3g} mm", grid.size.x(), grid.size.y(),
                     grid.size.z(), mm.x(), mm.y(), mm.z());
}

void to_proto(const Grid& grid, pb::Grid& message) {
  const AffineRows rows = grid.to_world.affine();
  message.mutable_size()->Assign(grid.size.begin(), grid.size.end());
  message.mutable_to_world_mm()->Assign(rows.data(), rows.data() + rows.size());
}

Grid from_proto(const pb::Grid& message) {
  if (message.size_size() != 3 || message.to_world_mm_size() != AffineRows::SizeAtCompileTime) {
    throw InputError("its grid has {} sizes and {} affine entries. Give 3 and 12.",
                     message.size_size(), message.to_world_mm_size());
  }
  Eigen::Affine3d to_world = Eigen::Affine3d::Identity();
  to_world.affine() = AffineRows::Map(message.to_world_mm().data());
  return checked_grid({message.size(0), message.size(1), message.size(2)}, to_world);
}

}  // namespace boldloop
