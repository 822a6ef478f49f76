#include "train/fit.h"

#include <spdlog/spdlog.h>
#include <tbb/parallel_for.h>

#include "base/error.h"
#include "decode/maps.h"
#include "decode/probability.h"
#include "train/activations.h"
#include "train/algebra.h"
#include "train/feature_map.h"
#include "train/folds.h"
#include "train/held_out.h"
#include "train/svm.h"

namespace boldloop {
namespace {

constexpr int kMaxAccuracyFolds = 12;

// Weights also serve to cancel noise. Where the signal is shows in each feature's covariance with a
// class's score (Haufe et al. 2014), here in per cent for one standard deviation of the score.
Eigen::MatrixXf activation_patterns(const Samples& samples, const TrainedClassifier& trained) {
  const Subset train = samples.unflagged();
  const Eigen::MatrixXf contrasts = class_contrasts(samples.class_count);
  Classifier classifier(trained.weights, samples.class_count);
  Eigen::MatrixXf scores(train.size(), samples.class_count);
  for (int i = 0; i < scores.rows(); ++i) {
    classifier.classify(samples.features[train[i]](trained.voxels));
    scores.row(i) = classifier.decisions().transpose() * contrasts;
  }
  for (auto score : scores.colwise())
    score = (score.array() - score.mean()).matrix().normalized().eval();
  Eigen::MatrixXf patterns = Eigen::MatrixXf::Zero(samples.features.front().size(), scores.cols());
  for (int i = 0; i < scores.rows(); ++i)
    patterns.noalias() += samples.features[train[i]].matrix() * scores.row(i);
  return patterns * (100 / std::sqrt(static_cast<float>(train.size())));
}

}  // namespace

TrainedClassifier fit_classifier(const Samples& samples, const Subset& train,
                                 const SvmChoice& choice) {
  const FeatureMap map = fit_feature_map(samples, train, choice.settings);
  const Eigen::MatrixXf& inputs = map.train_inputs;
  const Eigen::MatrixXf gram = gram_matrix(inputs);
  SvmProblem problem(kernel_matrix(gram, gram.diagonal(), gram.diagonal(), choice.gamma),
                     samples.classes_of(train), samples.class_count);
  const SvmSolution solution = problem.solve(choice.c);
  std::vector<int> support;
  for (int i = 0; i < inputs.cols(); ++i) {
    if ((solution.coefficients.row(i).array() != 0).any()) support.push_back(i);
  }

  TrainedClassifier trained;
  trained.voxels = map.selected;
  trained.training.c = choice.c;
  trained.training.components = static_cast<int>(map.axes.cols());
  trained.training.support_vectors = static_cast<int>(support.size());
  trained.training.volumes = static_cast<int>(train.size());
  ClassifierWeights& weights = trained.weights;
  weights.mean = map.mean;
  weights.gain = map.gain;
  weights.gamma = choice.gamma;
  weights.bias = solution.bias;
  weights.centre = solution.centre + solution.scale * choice.shift;
  weights.class_order = solution.class_order;
  weights.slope = choice.slope / solution.scale;
  if (choice.gamma > 0) {
    weights.projection = map.projection();
    weights.support_vectors = inputs(Eigen::all, support);
    weights.weights = solution.coefficients(support, Eigen::all);
  } else {
    weights.weights = map.on_voxels(inputs * solution.coefficients);
  }
  return trained;
}

TrainedClassifier train_classifier(const Samples& samples, const Settings& settings,
                                   const std::function<void(double)>& on_progress) {
  const Folds folds = make_folds(samples, samples.all(), kMaxAccuracyFolds);
  if (folds.list.empty()) {
    throw InputError(
        "nothing can be held out to test the model: each class needs at least two blocks that are "
        "apart in time. Add a run.");
  }
  TrainedClassifier result;
  HeldOut held_out(samples);
  // The pass after the last fold is the one on all samples.
  tbb::parallel_for(std::size_t{0}, folds.list.size() + 1, [&](std::size_t i) {
    const Fold fold = i < folds.list.size() ? folds.list[i] : Fold{samples.unflagged(), {}};
    TrainedClassifier trained =
        fit_classifier(samples, fold.train, search_grid(samples, fold.train, settings));
    held_out.decode(trained, fold.test);
    if (fold.test.empty()) result = std::move(trained);
    on_progress(1.0 / static_cast<double>(folds.list.size() + 1));
  });
  result.patterns = activation_patterns(samples, result);
  result.training.held_out = folds.are_runs ? "runs" : "blocks";
  result.training.folds = static_cast<int>(folds.list.size());
  held_out.summarise(result.training);
  if (selects_by_glm(settings)) {
    const Selection selection = samples.activations->select(samples, samples.unflagged(), settings);
    result.t_maps = selection.t_values.transpose();
    spdlog::log(selection.passed_count < std::ssize(selection.voxels) ? spdlog::level::warn
                                                                      : spdlog::level::info,
                "{} voxels pass t > {:.2f}, and {} are used", selection.passed_count,
                selection.threshold, selection.voxels.size());
  }
  return result;
}

double plain_balanced_accuracy(const Samples& samples) {
  const SvmChoice plain{.settings = {},
                        .gamma = 0,
                        .c = 0.01,
                        .slope = 1,
                        .shift = Eigen::VectorXf::Zero(pair_count(samples.class_count))};
  const Folds folds = make_folds(samples, samples.all(), kMaxAccuracyFolds);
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
