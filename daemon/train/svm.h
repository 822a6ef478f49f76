#pragma once

#include <Eigen/Core>
#include <vector>

struct svm_node;

namespace boldloop {

// One against one: decisions = coefficients' * kernel + bias.
struct SvmSolution {
  Eigen::MatrixXf coefficients;  // Samples by pairs of classes.
  Eigen::VectorXf bias;
  std::vector<int> class_order;  // As LIBSVM met them.
  // With no multiplier at its bound, the solution holds for every larger C too.
  bool is_bounded = true;
  // For each pair, midway between its two classes' mean training decisions. With a small C the
  // SVM's own threshold rests on a few extreme samples, so probabilities are even here instead.
  Eigen::VectorXf centre{};  // NOLINT(readability-redundant-member-init)
  // The root mean square of the training decisions about that. It grows with C and the sample
  // count.
  double scale = 1;

  // `kernel` is training samples by other samples; the result is pairs by other samples.
  [[nodiscard]] Eigen::MatrixXf decide(const Eigen::MatrixXf& kernel) const;
  // The same less the centre, divided by the scale.
  [[nodiscard]] Eigen::MatrixXf evidence(const Eigen::MatrixXf& kernel) const;
  // Each sample's class, by LIBSVM's vote.
  [[nodiscard]] std::vector<int> votes(const Eigen::MatrixXf& kernel) const;
};

// A kernel as LIBSVM takes it.
class KernelRows {
 public:
  explicit KernelRows(const Eigen::MatrixXf& kernel);
  KernelRows(const KernelRows&) = delete;
  KernelRows& operator=(const KernelRows&) = delete;
  ~KernelRows();

  [[nodiscard]] svm_node** data() { return rows_.data(); }

 private:
  std::vector<svm_node> nodes_;
  std::vector<svm_node*> rows_;
};

// LIBSVM on a precomputed kernel, with the classes weighted to count alike.
class SvmProblem {
 public:
  SvmProblem(Eigen::MatrixXf kernel, const std::vector<int>& classes, int class_count);

  void relabel(const std::vector<int>& classes);
  SvmSolution solve(double c);

 private:
  Eigen::MatrixXf kernel_;
  KernelRows rows_;
  std::vector<int> classes_;
  std::vector<double> targets_;
  Eigen::ArrayXd weights_;
};

// LIBSVM's epsilon-regression, likewise. A solution has one column, and only its coefficients, bias
// and is_bounded count.
class SvrProblem {
 public:
  SvrProblem(const Eigen::MatrixXf& kernel, const Eigen::ArrayXd& values);

  SvmSolution solve(double c, double epsilon);

 private:
  KernelRows rows_;
  // LIBSVM's tolerance is absolute, so it gets standardised values.
  double mean_, unit_;
  Eigen::ArrayXd targets_;
};

std::vector<int> most_probable(const Eigen::MatrixXf& evidence, double slope, int class_count);

// The kernel between two sets of samples, from their inner products and squared lengths.
// A gamma of 0 stands for the linear kernel.
Eigen::MatrixXf kernel_matrix(const Eigen::MatrixXf& products, const Eigen::VectorXf& row_lengths2,
                              const Eigen::VectorXf& column_lengths2, double gamma);

}  // namespace boldloop
