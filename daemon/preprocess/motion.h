#pragma once

#include "volume/grid.h"

namespace boldloop {

// Rotations are measured as arcs at this radius, about that of the cortex (Power et al. 2012).
inline constexpr double kHeadRadiusMm = 50;

// A movement of the head in RAS+ axes: right-handed rotations about the grid's centre, around x,
// then y, then z; then a translation.
struct Motion {
  Eigen::Vector3d translation_mm = Eigen::Vector3d::Zero();
  Eigen::Vector3d rotation_rad = Eigen::Vector3d::Zero();
};

Motion to_motion(const Eigen::Isometry3d& pose, const Grid& grid);
Eigen::Isometry3d to_pose(const Motion& motion, const Grid& grid);

// Power et al. 2012, as in fMRIPrep.
double framewise_displacement_mm(const Motion& before, const Motion& after);

}  // namespace boldloop
