#include "train/fit.h"

#include <tbb/parallel_for.h>

#include "base/error.h"
#include "train/feature_map.h"
#include "train/folds.h"
#include "train/svm.h"

namespace boldloop {
namespace {

constexpr int kMaxAccuracyFolds = 12;

}  // namespace

TrainedDecoder fit_decoder(const Samples& samples, const Subset& train, const Settings& settings,
                           const SvmChoice& choice) {
  const FeatureMap map = fit_feature_map(samples, train, settings);
  const Eigen::MatrixXf inputs = map.apply(samples, train);
  const Eigen::MatrixXf gram = gram_matrix(inputs);
  SvmProblem problem(kernel_matrix(gram, gram.diagonal(), gram.diagonal(), choice.gamma),
                     samples.classes_of(train), samples.class_count);
  const SvmSolution solution = problem.solve(choice.c);
  std::vector<int> support;
  for (int i = 0; i < inputs.cols(); ++i) {
    if ((solution.coefficients.row(i).array() != 0).any()) support.push_back(i);
  }

  TrainedDecoder decoder;
  decoder.voxels = map.selected;
  decoder.training.c = choice.c;
  decoder.training.components = static_cast<int>(map.projection.cols());
  decoder.training.support_vectors = static_cast<int>(support.size());
  decoder.training.volumes = static_cast<int>(train.size());
  ClassifierWeights& weights = decoder.weights;
  weights.mean = map.mean;
  weights.gain = map.gain;
  weights.gamma = choice.gamma;
  weights.bias = solution.bias;
  weights.class_order = solution.class_order;
  weights.slope = choice.slope / solution.scale;
  if (choice.gamma > 0) {
    weights.projection = map.projection;
    weights.support_vectors = inputs(Eigen::all, support);
    weights.weights = solution.coefficients(support, Eigen::all);
  } else {
    weights.weights = inputs * solution.coefficients;
    if (map.projection.size() > 0) weights.weights = map.projection * weights.weights;
  }
  return decoder;
}

TrainedDecoder train_decoder(const Samples& samples, const Settings& settings,
                             const std::function<void(double)>& on_progress) {
  const Folds folds = make_folds(samples, samples.all(), kMaxAccuracyFolds);
  if (folds.list.empty()) {
    throw InputError(
        "nothing can be held out to test the model: each class needs at least two blocks that are "
        "apart in time. Add a run.");
  }
  TrainedDecoder result;
  std::vector<int> predicted(samples.info.size());
  // The pass after the last fold is the one on all samples.
  tbb::parallel_for(std::size_t{0}, folds.list.size() + 1, [&](std::size_t i) {
    const Fold fold = i < folds.list.size() ? folds.list[i] : Fold{samples.unflagged(), {}};
    TrainedDecoder decoder =
        fit_decoder(samples, fold.train, settings, search_grid(samples, fold.train, settings));
    Classifier classifier(decoder.weights, samples.class_count);
    for (const int sample : fold.test) {
      classifier.classify(samples.features[sample](decoder.voxels));
      predicted[sample] = classifier.predicted();
    }
    if (fold.test.empty()) result = std::move(decoder);
    on_progress(1.0 / static_cast<double>(folds.list.size() + 1));
  });

  TrainingRecord& training = result.training;
  training.held_out = folds.are_runs ? "runs" : "blocks";
  training.folds = static_cast<int>(folds.list.size());
  training.confusion.setZero(samples.class_count, samples.class_count);
  for (const int sample : samples.all()) {
    ++training.confusion(samples.info[sample].class_index, predicted[sample]);
  }
  return result;
}

}  // namespace boldloop
