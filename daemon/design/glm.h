#pragma once

#include <Eigen/Core>

namespace boldloop {

struct Estimates {
  Eigen::ArrayXXf effects, variances;  // Contrasts by voxels.
  int dof = 0;
  Eigen::MatrixXf residuals;  // Some volumes by voxels, to judge the noise's smoothness by.
};

// 0 where a voxel is flat, or the design says nothing of the contrast.
Eigen::ArrayXXf t_values(const Eigen::ArrayXXf& effects, const Eigen::ArrayXXf& variances);

// `series` is volumes by voxels, and `contrasts` has a column for each regressor.
// With `is_autoregressive`, each voxel is prewhitened by its own AR(1) coefficient, in hundredths.
Estimates fit_glm(const Eigen::MatrixXf& series, const Eigen::MatrixXd& design,
                  const Eigen::MatrixXd& contrasts, bool is_autoregressive);

// What least squares leaves.
Eigen::MatrixXf regress_out(Eigen::MatrixXf series, const Eigen::MatrixXd& design);

}  // namespace boldloop
