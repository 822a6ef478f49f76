#include "volume/template_grid.h"

namespace boldloop {
namespace {

bool are_multiples(const Eigen::ArrayXXd& values, double step, double tolerance) {
  return ((values - ((values / step).round() * step)).abs() < tolerance).all();
}

bool has_round_origin(const Grid& grid) {
  return is_axis_aligned(grid) && are_multiples(upright(grid).to_world.translation(), 0.25, 1e-3);
}

Eigen::Array3d extent_mm(const Grid& grid) {
  const Grid turned = upright(grid);
  return turned.size.cast<double>() * turned.voxel_mm();
}

// FreeSurfer puts every image into this cube.
bool is_conformed(const Grid& grid) { return extent_mm(grid).isApproxToConstant(256, 1e-4); }

}  // namespace

bool is_axis_aligned(const Grid& grid) {
  return are_multiples(grid.to_world.linear().colwise().normalized(), 1, 1e-4);
}

bool is_template_grid(const Grid& grid) {
  // These span the boxes of FSL, SPM, AFNI, MRIcron and the MNI's own releases.
  const Eigen::AlignedBox3d centres_mm(Eigen::Vector3d(-3, -21, 5), Eigen::Vector3d(3, -13, 24));
  const Eigen::AlignedBox3d extents_mm(Eigen::Vector3d(135, 170, 125),
                                       Eigen::Vector3d(205, 240, 200));
  // Resampled to a run's voxel size, a template keeps its corner but not always a round one.
  return is_axis_aligned(grid) && centres_mm.contains(grid.centre_mm()) &&
         (extents_mm.contains(extent_mm(grid).matrix()) || is_conformed(grid)) &&
         (has_round_origin(grid) || are_multiples(grid.to_world.translation(), 0.25, 1e-3));
}

bool is_centred(const Grid& grid) {
  return is_axis_aligned(grid) && grid.centre_mm().norm() <= grid.voxel_mm().matrix().norm() * 0.51;
}

bool may_be_from_template(const Grid& grid) {
  const Eigen::AlignedBox3d widest_mm(Eigen::Vector3d(-100, -136, -80),
                                      Eigen::Vector3d(100, 100, 118));
  const Eigen::Array3d voxel_mm = grid.voxel_mm();
  const Eigen::Vector3d half_mm = extent_mm(grid) / 2;
  if (is_centred(grid) && is_conformed(grid)) return true;
  return has_round_origin(grid) && are_multiples(voxel_mm, 0.5, 1e-4) &&
         voxel_mm.maxCoeff() - voxel_mm.minCoeff() < 1e-4 &&
         widest_mm.contains(
             Eigen::AlignedBox3d(grid.centre_mm() - half_mm, grid.centre_mm() + half_mm));
}

bool shares_voxels(const Grid& a, const Grid& b) {
  const Eigen::Affine3d map = voxel_map(a, b);
  return are_multiples(map.linear(), 1, 1e-3) && are_multiples(map.translation(), 1, 0.02) &&
         std::abs(std::abs(map.linear().determinant()) - 1) < 0.01;
}

}  // namespace boldloop
