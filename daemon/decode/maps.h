#pragma once

#include "decode/model.h"

namespace boldloop {

// Pairs by classes: the matrix that averages each class's decisions against the others.
Eigen::MatrixXf class_contrasts(int class_count);

// Those of a model's maps: its classes, or its target.
std::vector<std::string> map_names(const Model& model);

// The readout's voxels by those names: how much 1% more signal adds to each class's mean log odds,
// or to the estimate. For the RBF kernel that differs from place to place, and is taken at the
// training volumes' mean.
Eigen::MatrixXf weight_maps(const Model& model, const SvmWeights& weights);

}  // namespace boldloop
