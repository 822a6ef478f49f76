#include "train/svm.h"

#include <libsvm/svm.h>

#include <memory>
#include <mutex>
#include <numeric>

#include "decode/probability.h"
#include "train/calibration.h"
#include "train/samples.h"

namespace boldloop {
namespace {

// With svm-train's defaults.
svm_parameter parameters_for(int svm_type, double c) {
  svm_parameter parameters{};
  parameters.svm_type = svm_type;
  parameters.kernel_type = PRECOMPUTED;
  parameters.C = c;
  parameters.eps = 1e-3;
  parameters.cache_size = 100;
  parameters.shrinking = 1;
  return parameters;
}

auto train_libsvm(const svm_problem& problem, const svm_parameter& parameters) {
  static std::once_flag silenced;
  std::call_once(silenced, [] { svm_set_print_string_function([](const char*) {}); });
  const auto destroy = [](svm_model* model) { svm_free_and_destroy_model(&model); };
  return std::unique_ptr<svm_model, decltype(destroy)>(svm_train(&problem, &parameters));
}

}  // namespace

Eigen::MatrixXf SvmSolution::decide(const Eigen::MatrixXf& kernel) const {
  return (coefficients.transpose() * kernel).colwise() + bias;
}

Eigen::MatrixXf SvmSolution::evidence(const Eigen::MatrixXf& kernel) const {
  return (decide(kernel).colwise() - centre) / scale;
}

std::vector<int> SvmSolution::votes(const Eigen::MatrixXf& kernel) const {
  const Eigen::MatrixXf decisions = decide(kernel);
  std::vector<int> answers(decisions.cols());
  for (int i = 0; i < decisions.cols(); ++i) answers[i] = vote(decisions.col(i), class_order);
  return answers;
}

std::vector<int> most_probable(const Eigen::MatrixXf& evidence, double slope, int class_count) {
  Eigen::ArrayXd probabilities(class_count);
  std::vector<int> answers(evidence.cols());
  for (int i = 0; i < evidence.cols(); ++i) {
    couple(evidence.col(i), slope, probabilities);
    probabilities.maxCoeff(&answers[i]);
  }
  return answers;
}

KernelRows::KernelRows(const Eigen::MatrixXf& kernel) {
  // Each row is the sample's number from 1, its kernel values, and an end mark.
  const int count = static_cast<int>(kernel.cols());
  nodes_.reserve(static_cast<std::size_t>(count) * (count + 2));
  for (int i = 0; i < count; ++i) {
    rows_.push_back(&nodes_.emplace_back(svm_node{0, i + 1.0}));
    for (int j = 0; j < count; ++j) nodes_.push_back({j + 1, kernel(j, i)});
    nodes_.push_back({-1, 0});
  }
}

KernelRows::~KernelRows() = default;

SvmProblem::SvmProblem(Eigen::MatrixXf kernel, const std::vector<int>& classes, int class_count)
    : kernel_(std::move(kernel)), rows_(kernel_), weights_(class_count) {
  relabel(classes);
}

void SvmProblem::relabel(const std::vector<int>& classes) {
  classes_ = classes;
  targets_.assign(classes.begin(), classes.end());
  weights_ = class_weights(classes, static_cast<int>(weights_.size()));
}

SvmSolution SvmProblem::solve(double c) {
  const int class_count = static_cast<int>(weights_.size());
  std::vector<int> labels(class_count);
  std::ranges::iota(labels, 0);
  svm_parameter parameters = parameters_for(C_SVC, c);
  parameters.nr_weight = class_count;
  parameters.weight_label = labels.data();
  parameters.weight = weights_.data();
  const svm_problem problem{static_cast<int>(targets_.size()), targets_.data(), rows_.data()};
  const auto model = train_libsvm(problem, parameters);

  Eigen::MatrixXi pair_of(class_count, class_count);
  for_each_pair(class_count, [&](int pair, int a, int b) { pair_of(a, b) = pair_of(b, a) = pair; });
  std::vector<int> starts(class_count + 1);
  std::partial_sum(model->nSV, model->nSV + class_count, starts.begin() + 1);

  SvmSolution solution{Eigen::MatrixXf::Zero(problem.l, pair_count(class_count)),
                       Eigen::VectorXf(pair_count(class_count)),
                       {model->label, model->label + class_count},
                       false};
  // LIBSVM orders the classes as it meets them, so some of its pairs face the other way.
  for_each_pair(class_count, [&](int its_pair, int a, int b) {
    const int pair = pair_of(model->label[a], model->label[b]);
    const double sign = model->label[a] < model->label[b] ? 1 : -1;
    solution.bias[pair] = static_cast<float>(-sign * model->rho[its_pair]);
    for (const auto& [own, row] : {std::pair(a, b - 1), std::pair(b, a)}) {
      for (int v = starts[own]; v < starts[own + 1]; ++v) {
        const double coefficient = model->sv_coef[row][v];
        solution.coefficients(model->sv_indices[v] - 1, pair) =
            static_cast<float>(sign * coefficient);
        solution.is_bounded |= std::abs(coefficient) >= c * weights_[model->label[own]];
      }
    }
  });
  const Eigen::MatrixXf decisions = solution.decide(kernel_);
  solution.centre = midpoints(decisions, classes_, class_count);
  solution.scale = std::max(
      1e-12, std::sqrt(1.0 * (decisions.colwise() - solution.centre).array().square().mean()));
  return solution;
}

SvrProblem::SvrProblem(const Eigen::MatrixXf& kernel, const Eigen::ArrayXd& values)
    : rows_(kernel), mean_(values.mean()), unit_(std::sqrt((values - mean_).square().mean())) {
  if (unit_ == 0) unit_ = 1;
  targets_ = (values - mean_) / unit_;
}

SvmSolution SvrProblem::solve(double c, double epsilon) {
  svm_parameter parameters = parameters_for(EPSILON_SVR, c / unit_);
  parameters.p = epsilon / unit_;
  const auto model =
      train_libsvm({static_cast<int>(targets_.size()), targets_.data(), rows_.data()}, parameters);
  SvmSolution solution{
      Eigen::MatrixXf::Zero(targets_.size(), 1),
      Eigen::VectorXf::Constant(1, static_cast<float>(mean_ - (unit_ * model->rho[0]))),
      {},
      false};
  for (int v = 0; v < model->l; ++v) {
    solution.coefficients(model->sv_indices[v] - 1, 0) =
        static_cast<float>(unit_ * model->sv_coef[0][v]);
    solution.is_bounded |= std::abs(model->sv_coef[0][v]) >= parameters.C;
  }
  return solution;
}

Eigen::MatrixXf kernel_matrix(const Eigen::MatrixXf& products, const Eigen::VectorXf& row_lengths2,
                              const Eigen::VectorXf& column_lengths2, double gamma) {
  if (gamma == 0) return products;
  const auto distances2 =
      ((-2 * products).colwise() + row_lengths2).rowwise() + column_lengths2.transpose();
  // The floor keeps out subnormal numbers, which are many times slower.
  return (distances2.array().max(0) * static_cast<float>(-gamma)).max(-50).exp();
}

}  // namespace boldloop
