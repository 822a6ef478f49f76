#pragma once

#include <Eigen/Core>
#include <memory>
#include <vector>

namespace boldloop {

class Activations;

// Indices of samples, ascending.
using Subset = std::vector<int>;

struct SampleInfo {
  int class_index;
  int run;
  double time_s;
  bool is_flagged = false;  // Tested like any other, but never trained on.
  int trial = -1;           // As in Label.
  double value = 0;         // For regression, whose samples are all of one class.
};

// A sound volume with no label, such as rest. It shows the noise.
struct Background {
  int owner;  // The last unflagged sample before it in its run. It goes into that one's fold.
  std::size_t condition;  // As in Label.
  Eigen::ArrayXf features;
};

// Labelled volumes, in the order in which they were scanned.
struct Samples {
  int class_count = 0;
  // NOLINTBEGIN(readability-redundant-member-init): these may be left out of an initialiser.
  std::vector<SampleInfo> info{};
  std::vector<Eigen::ArrayXf> features{};
  std::vector<Background> background{};
  std::vector<SampleInfo> unanswered{};              // Labelled volumes that gave no features.
  std::shared_ptr<const Activations> activations{};  // For the GLM schemes.
  // NOLINTEND(readability-redundant-member-init)

  [[nodiscard]] Subset all() const;
  [[nodiscard]] Subset unflagged() const;
  [[nodiscard]] std::vector<int> classes_of(const Subset& subset) const;
  [[nodiscard]] Eigen::ArrayXd values_of(const Subset& subset) const;
  [[nodiscard]] bool is_for_regression() const { return class_count == 1; }
};

// The places of the `count` highest scores, ascending.
std::vector<int> highest(const Eigen::ArrayXf& scores, Eigen::Index count);

Eigen::ArrayXi class_sizes(const std::vector<int>& classes, int class_count);

// For each class, how many of its samples got it as their answer.
Eigen::ArrayXi count_correct(const std::vector<int>& answers, const std::vector<int>& classes,
                             int class_count);

// The mean share that was correct, over the classes that were tested.
double balanced_accuracy(const Eigen::ArrayXi& correct, const Eigen::ArrayXi& tested);

// For each class, a weight for its samples that makes all classes count alike. The mean is 1.
Eigen::ArrayXd class_weights(const std::vector<int>& classes, int class_count);

}  // namespace boldloop
