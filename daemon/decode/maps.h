#pragma once

#include "decode/model.h"

namespace boldloop {

// Pairs by classes: the matrix that averages each class's decisions against the others.
Eigen::MatrixXf class_contrasts(int class_count);

// The classifier's voxels by classes: how much 1% more signal adds to each class's mean log odds.
// For the RBF kernel that differs from place to place, and is taken at the training volumes' mean.
Eigen::MatrixXf class_weight_maps(const SvmWeights& weights, int class_count);

}  // namespace boldloop
