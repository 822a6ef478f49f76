#include "preprocess/motion.h"

#include <algorithm>
#include <cmath>

namespace boldloop {

Motion to_motion(const Eigen::Isometry3d& pose, const Grid& grid) {
  const Eigen::Matrix3d r = pose.linear();
  // Eigen's eulerAngles() keeps the first angle positive, and so flips small negative ones.
  return {pose * grid.centre_mm() - grid.centre_mm(),
          {std::atan2(r(2, 1), r(2, 2)), -std::asin(std::clamp(r(2, 0), -1.0, 1.0)),
           std::atan2(r(1, 0), r(0, 0))}};
}

Eigen::Isometry3d to_pose(const Motion& motion, const Grid& grid) {
  const auto turn = [&](int axis) {
    return Eigen::AngleAxisd(motion.rotation_rad[axis], Eigen::Vector3d::Unit(axis));
  };
  return Eigen::Translation3d(grid.centre_mm() + motion.translation_mm) * turn(2) * turn(1) *
         turn(0) * Eigen::Translation3d(-grid.centre_mm());
}

double framewise_displacement_mm(const Motion& before, const Motion& after) {
  return (after.translation_mm - before.translation_mm).lpNorm<1>() +
         (kHeadRadiusMm * (after.rotation_rad - before.rotation_rad).lpNorm<1>());
}

}  // namespace boldloop
