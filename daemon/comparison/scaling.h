#pragma once

#include "proto/comparison.pb.h"
#include "train/search.h"

namespace boldloop {

// For the first few pairs of classes, what the SVM saw in these training samples.
std::vector<pb::Scaling> scale_to_plane(const Samples& samples, const Subset& train,
                                        const SvmChoice& choice,
                                        const std::vector<std::string>& classes);

}  // namespace boldloop
