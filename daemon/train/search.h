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
  double accuracy = 0;    // Balanced, in the search's own folds.
};

inline constexpr int kMaxSearchFolds = 5;

// The candidates that share one kernel, by rising C.
struct GridLine {
  double gamma;
  std::vector<double> cs;
};

// The settings have one kernel.
std::vector<GridLine> make_grid(const Samples& samples, const Subset& subset,
                                const Settings& settings);

// With one kernel each. The first is to be preferred.
std::vector<Settings> kernels_to_try(const Samples& samples, const Subset& subset,
                                     const Settings& settings);

// Searches the grid for the best calibrated probabilities on held-out samples of `subset`, with
// the feature map fitted anew in each fold. Offline it searches for the most votes, as the papers
// did.
SvmChoice search_grid(const Samples& samples, const Subset& subset, const Settings& settings);

// With no search; "auto" is then the linear kernel.
SvmChoice middle_of_grid(const Samples& samples, const Subset& subset, Settings settings);

inline bool decides_by_vote(const Settings& settings) { return settings.offline.whole_run; }

}  // namespace boldloop
