#pragma once

#include "proto/comparison.pb.h"
#include "train/search.h"

namespace boldloop {

inline constexpr int kMaxScaledPairs = 6;

// For a few pairs of classes, what the SVM saw in these inputs, which are columns.
std::vector<pb::Scaling> scale_to_plane(const Eigen::MatrixXf& inputs,
                                        const std::vector<int>& labels, const SvmChoice& choice,
                                        const std::vector<std::string>& classes);

}  // namespace boldloop
