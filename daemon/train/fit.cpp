#include "train/fit.h"

#include <tbb/parallel_for.h>

#include "decode/maps.h"
#include "decode/probability.h"
#include "train/algebra.h"
#include "train/held_out.h"
#include "train/svm.h"

namespace boldloop {
namespace {

class ClassificationEstimator final : public Estimator {
 public:
  ClassificationEstimator(const Samples& samples, Settings settings)
      : samples_(&samples), settings_(std::move(settings)), held_out_(samples) {}

  [[nodiscard]] TrainedReadout fit(const Subset& train) const override {
    return fit_classifier(*samples_, train, search_grid(*samples_, train, settings_));
  }
  void test(const TrainedReadout& trained, const Subset& test) override {
    held_out_.decode(trained, test);
  }
  void summarise(TrainingRecord& record) const override { held_out_.summarise(record); }
  [[nodiscard]] Eigen::MatrixXf contrasts() const override {
    return class_contrasts(samples_->class_count);
  }

 private:
  const Samples* samples_;
  Settings settings_;
  HeldOut held_out_;
};

}  // namespace

std::unique_ptr<Estimator> classification_estimator(const Samples& samples,
                                                    const Settings& settings) {
  return std::make_unique<ClassificationEstimator>(samples, settings);
}

TrainedReadout fit_classifier(const Samples& samples, const Subset& train,
                              const SvmChoice& choice) {
  const FeatureMap map = fit_feature_map(samples, train, choice.settings);
  const Eigen::MatrixXf gram = gram_matrix(map.train_inputs);
  SvmProblem problem(kernel_matrix(gram, gram.diagonal(), gram.diagonal(), choice.gamma),
                     samples.classes_of(train), samples.class_count);
  const SvmSolution solution = problem.solve(choice.c);
  TrainedReadout trained = assemble_readout(map, solution.coefficients, choice.c, choice.gamma);
  SvmWeights& weights = trained.weights;
  weights.bias = solution.bias;
  weights.centre = solution.centre + solution.scale * choice.shift;
  weights.class_order = solution.class_order;
  weights.slope = choice.slope / solution.scale;
  return trained;
}

double plain_balanced_accuracy(const Samples& samples) {
  const SvmChoice plain{.settings = {},
                        .gamma = 0,
                        .c = 0.01,
                        .slope = 1,
                        .shift = Eigen::VectorXf::Zero(pair_count(samples.class_count))};
  const Folds folds = make_folds(samples, samples.all(), kMaxAccuracyFolds);
  if (folds.list.empty()) return 0;
  HeldOut held_out(samples);
  tbb::parallel_for(std::size_t{0}, folds.list.size(), [&](std::size_t i) {
    const Fold& fold = folds.list[i];
    held_out.decode(fit_classifier(samples, fold.train, plain), fold.test);
  });
  TrainingRecord record;
  held_out.summarise(record);
  return record.balanced_accuracy();
}

}  // namespace boldloop
