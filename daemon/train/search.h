#pragma once

#include "base/settings.h"
#include "train/samples.h"

namespace boldloop {

struct SvmChoice {
  Settings settings;  // With one kernel, and the voxels for it.
  double gamma;       // 0 for the linear kernel.
  double c;
  double slope;           // For decisions less their SvmSolution's centre, divided by its scale.
  Eigen::VectorXf shift;  // Of that centre, in those units.
};

// Searches the grid for the best calibrated probabilities on held-out samples of `subset`, with
// the feature map fitted anew in each fold.
SvmChoice search_grid(const Samples& samples, const Subset& subset, const Settings& settings);

}  // namespace boldloop
