#pragma once

#include <map>
#include <mutex>

#include "train/prepare.h"
#include "train/samples.h"

namespace boldloop {

struct Selection {
  Eigen::ArrayXXf t_values;  // Classes by features.
  double threshold = 0;
  std::ptrdiff_t passed_count = 0;
  std::vector<int> voxels;  // Indices into the features. If few passed, the highest are added.
};

// The six voxel selections of Song et al. 2011: a GLM of each run, joined as fixed effects.
class Activations {
 public:
  // The runs must outlive it.
  explicit Activations(const PreparedRuns& prepared) : prepared_(&prepared) {}

  // Sees the training samples' labels, and the volumes that are nearer to them than to others.
  [[nodiscard]] Selection select(const Samples& samples, const Subset& train,
                                 const Settings& settings) const;

 private:
  // All that a run's GLM depends on.
  struct Question {
    int run;
    std::vector<int> volumes, trial_classes;
    auto operator<=>(const Question&) const = default;
  };
  struct Answer {
    // Each class against rest, then each against the others; by features.
    Eigen::ArrayXXf effects, variances;
    int dof;
    Eigen::Array3d correlations;
  };

  [[nodiscard]] Question ask(const Samples& samples, const Subset& train, int run) const;
  [[nodiscard]] Answer fit(const Question& question) const;
  [[nodiscard]] std::shared_ptr<const Answer> answer(const Question& question) const;

  const PreparedRuns* prepared_;
  // Folds share most of their runs.
  mutable std::mutex mutex_;
  mutable std::map<Question, std::shared_ptr<const Answer>> answers_;
};

}  // namespace boldloop
