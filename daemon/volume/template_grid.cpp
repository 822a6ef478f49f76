#include "volume/template_grid.h"

#include <algorithm>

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

// Resampling to another voxel size keeps a voxel at a corner of the template's box or at its
// origin, or keeps the box's centre. Cropping then keeps the lattice.
bool has_template_lattice(const Grid& grid) {
  constexpr double kToleranceMm = 0.002;
  static const std::vector<Eigen::Array3d> anchors_mm{
      {-96, -132, -78}, {-96.5, -132.5, -78.5},  // MNI 2009c, and TemplateFlow's at 2 mm.
      {-98, -134, -72},                          // MNI 2009a and 2009b.
      {90, -126, -72},  {-90, -126, -72},        // FSL, HCP and CAT.
      {-91, -126, -72}, {-90, -125, -71},        // TemplateFlow's copy of FSL's, and MRIcron.
      {78, -112, -70},  {-78, -112, -70},       {78, -112, -50}, {-78, -112, -50},  // SPM.
      {0, 0, 0}};
  static const std::vector<Eigen::Array3d> centres_mm{
      {0, -18, 18}, {0, -18, 22}, {0.5, -17.5, 18.5}, {-0.5, -17.5, 18.5}};
  const Grid turned = upright(grid);
  const auto passes_through = [&](const Eigen::Array3d& point_mm, double step_voxels) {
    const Eigen::Array3d step_mm = step_voxels * turned.voxel_mm();
    const Eigen::Array3d steps = (point_mm - turned.to_world.translation().array()) / step_mm;
    return ((steps - steps.round()).abs() * step_mm < kToleranceMm).all();
  };
  return std::ranges::any_of(anchors_mm, [&](const auto& at) { return passes_through(at, 1); }) ||
         std::ranges::any_of(centres_mm, [&](const auto& at) { return passes_through(at, 0.5); });
}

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
  const bool is_round = has_round_origin(grid) && are_multiples(voxel_mm, 0.5, 1e-4) &&
                        voxel_mm.maxCoeff() - voxel_mm.minCoeff() < 1e-4;
  return (is_round || (is_axis_aligned(grid) && has_template_lattice(grid))) &&
         widest_mm.contains(
             Eigen::AlignedBox3d(grid.centre_mm() - half_mm, grid.centre_mm() + half_mm));
}

bool shares_voxels(const Grid& a, const Grid& b) {
  const Eigen::Affine3d map = voxel_map(a, b);
  return are_multiples(map.linear(), 1, 1e-3) && are_multiples(map.translation(), 1, 0.02) &&
         std::abs(std::abs(map.linear().determinant()) - 1) < 0.01;
}

}  // namespace boldloop
