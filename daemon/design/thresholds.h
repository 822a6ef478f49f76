#pragma once

#include "volume/grid.h"

namespace boldloop {

// One-sided thresholds for a map of t values.

double uncorrected_threshold(double p, double dof);

// Along each axis, the correlation of neighbours' noise. `residuals` has a column for each voxel.
Eigen::Array3d neighbour_correlations(const Eigen::MatrixXf& residuals, const Mask& mask,
                                      const Grid& grid);

// The mask's size in resolution elements of 0 to 3 dimensions (Worsley et al. 1996).
Eigen::Array4d count_resels(const Mask& mask, const Grid& grid, const Eigen::Array3d& correlations);

// The lower of the random-field and Bonferroni thresholds.
double family_wise_threshold(double p, double dof, const Eigen::Array4d& resels,
                             double voxel_count);

}  // namespace boldloop
