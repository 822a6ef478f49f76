// Support vector regression.
#include <tbb/parallel_for.h>

#include "base/statistics.h"
#include "train/algebra.h"
#include "train/estimator.h"
#include "train/products.h"
#include "train/search.h"
#include "train/svm.h"

namespace boldloop {
namespace {

struct RegressionChoice {
  Settings settings;
  double gamma, c;
  double squared_error = std::numeric_limits<double>::infinity();
};

class RegressionEstimator final : public Estimator {
 public:
  RegressionEstimator(const Samples& samples, Settings settings)
      : samples_(&samples), settings_(std::move(settings)), answers_(samples.info.size()) {}

  [[nodiscard]] TrainedReadout fit(const Subset& train) const override {
    const std::vector<Fold> folds = make_folds(*samples_, train, kMaxSearchFolds).list;
    std::vector<RegressionChoice> choices;
    for (const Settings& each : kernels_to_try(*samples_, train, settings_))
      choices.push_back(search(train, folds, each));
    const RegressionChoice& choice =
        *std::ranges::min_element(choices, {}, &RegressionChoice::squared_error);

    const FeatureMap map = fit_feature_map(*samples_, train, choice.settings);
    const Eigen::MatrixXf gram = gram_matrix(map.train_inputs);
    const Eigen::ArrayXd values = samples_->values_of(train);
    const SvmSolution solution =
        SvrProblem(kernel_matrix(gram, gram.diagonal(), gram.diagonal(), choice.gamma), values)
            .solve(choice.c, epsilon_for(train));
    TrainedReadout trained = assemble_readout(map, solution.coefficients, choice.c, choice.gamma);
    trained.weights.bias = solution.bias;
    trained.training.regression = {
        .epsilon = epsilon_for(train), .lowest = values.minCoeff(), .highest = values.maxCoeff()};
    return trained;
  }

  void test(const TrainedReadout& trained, const Subset& test) override {
    SvmFunction svm(trained.weights);
    for (const int sample : test)
      answers_[sample] = svm.decide(samples_->features[sample](trained.voxels))[0];
  }

  void summarise(TrainingRecord& record) const override {
    PairedSums sums;
    for (const int sample : samples_->all())
      sums.add(samples_->info[sample].value, answers_[sample]);
    RegressionRecord regression = record.regression.value_or(RegressionRecord{});
    regression.correlation = sums.correlation();
    regression.error = sums.root_mean_square_difference();
    regression.deviation = deviation_of(samples_->values_of(samples_->all()));
    regression.tested = sums.count;
    regression.unanswered = static_cast<int>(samples_->unanswered.size());
    record.regression = regression;
  }

  [[nodiscard]] Eigen::MatrixXf contrasts() const override { return Eigen::MatrixXf::Ones(1, 1); }

 private:
  static double deviation_of(const Eigen::ArrayXd& values) {
    return std::sqrt((values - values.mean()).square().mean());
  }

  // The defaults follow the values' spread, so that their unit does not matter.
  [[nodiscard]] double unit_for(const Subset& train) const {
    const double deviation = deviation_of(samples_->values_of(train));
    return deviation > 0 ? deviation : 1;
  }
  [[nodiscard]] double epsilon_for(const Subset& train) const {
    constexpr double kUsualShare = 0.1;
    return settings_.svm.epsilon.value_or(kUsualShare * unit_for(train));
  }

  [[nodiscard]] RegressionChoice search(const Subset& train, const std::vector<Fold>& folds,
                                        const Settings& settings) const {
    std::vector<GridLine> grid = make_grid(*samples_, train, settings);
    const auto c_count = std::ssize(grid.front().cs);
    for (GridLine& line : grid) {
      for (double& c : line.cs) c *= settings.svm.c.empty() ? unit_for(train) : 1;
    }
    if (folds.empty() || (grid.size() == 1 && c_count == 1 && settings_.svm.kernel != "auto"))
      return {settings, grid[grid.size() / 2].gamma, grid.front().cs[c_count / 2]};
    std::vector errors(folds.size(), Eigen::ArrayXXd(c_count, grid.size()));
    tbb::parallel_for(std::size_t{0}, folds.size(), [&](std::size_t f) {
      const FoldProducts products(*samples_, folds[f], settings);
      const Eigen::ArrayXd truths = samples_->values_of(folds[f].test);
      for (Eigen::Index g = 0; g < std::ssize(grid); ++g) {
        SvrProblem problem(products.train_kernel(grid[g].gamma),
                           samples_->values_of(folds[f].train));
        const Eigen::MatrixXf kernel = products.test_kernel(grid[g].gamma);
        SvmSolution solution;
        for (Eigen::Index i = 0; i < c_count; ++i) {
          if (solution.is_bounded) solution = problem.solve(grid[g].cs[i], epsilon_for(train));
          errors[f](i, g) =
              (solution.decide(kernel).row(0).transpose().cast<double>().array() - truths)
                  .square()
                  .sum();
        }
      }
    });
    for (std::size_t f = 1; f < folds.size(); ++f) errors.front() += errors[f];
    Eigen::Index i = 0, g = 0;
    const double least = errors.front().minCoeff(&i, &g);
    return {settings, grid[g].gamma, grid[g].cs[i], least};
  }

  const Samples* samples_;
  Settings settings_;
  Eigen::ArrayXd answers_;
};

}  // namespace

std::unique_ptr<Estimator> regression_estimator(const Samples& samples, const Settings& settings) {
  return std::make_unique<RegressionEstimator>(samples, settings);
}

}  // namespace boldloop
