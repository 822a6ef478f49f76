#include "train/estimator.h"

#include <tbb/parallel_for.h>

#include "base/error.h"

namespace boldloop {
namespace {

// Weights also serve to cancel noise. Where the signal is shows in each feature's covariance with a
// score (Haufe et al. 2014), here in per cent for one standard deviation of the score.
Eigen::MatrixXf activation_patterns(const Samples& samples, const TrainedReadout& trained,
                                    const Eigen::MatrixXf& contrasts) {
  const Subset train = samples.unflagged();
  SvmFunction svm(trained.weights);
  Eigen::MatrixXf scores(train.size(), contrasts.cols());
  for (int i = 0; i < scores.rows(); ++i)
    scores.row(i) = svm.decide(samples.features[train[i]](trained.voxels)).transpose() * contrasts;
  for (auto score : scores.colwise())
    score = (score.array() - score.mean()).matrix().normalized().eval();
  Eigen::MatrixXf patterns = Eigen::MatrixXf::Zero(samples.features.front().size(), scores.cols());
  for (int i = 0; i < scores.rows(); ++i)
    patterns.noalias() += samples.features[train[i]].matrix() * scores.row(i);
  return patterns * (100 / std::sqrt(static_cast<float>(train.size())));
}

}  // namespace

TrainedReadout cross_validate(const Samples& samples, Estimator& estimator,
                              const std::function<void(double)>& on_progress) {
  const Folds folds = make_folds(samples, samples.all(), kMaxAccuracyFolds);
  if (folds.list.empty()) {
    throw InputError(
        "nothing can be held out to test the model: each class needs at least two blocks that are "
        "apart in time. Add a run.");
  }
  TrainedReadout result;
  // The pass after the last fold is the one on all samples.
  tbb::parallel_for(std::size_t{0}, folds.list.size() + 1, [&](std::size_t i) {
    if (i < folds.list.size()) {
      estimator.test(estimator.fit(folds.list[i].train), folds.list[i].test);
    } else {
      result = estimator.fit(samples.unflagged());
    }
    on_progress(1.0 / static_cast<double>(folds.list.size() + 1));
  });
  result.patterns = activation_patterns(samples, result, estimator.contrasts());
  result.training.held_out = folds.are_runs ? "runs" : "blocks";
  result.training.folds = static_cast<int>(folds.list.size());
  result.training.flagged = static_cast<int>(samples.info.size() - samples.unflagged().size());
  result.training.blocks = count_blocks(samples);
  estimator.summarise(result.training);
  return result;
}

TrainedReadout assemble_readout(const FeatureMap& map, const Eigen::MatrixXf& coefficients,
                                double c, double gamma) {
  const Eigen::MatrixXf& inputs = map.train_inputs;
  std::vector<int> support;
  for (int i = 0; i < inputs.cols(); ++i) {
    if ((coefficients.row(i).array() != 0).any()) support.push_back(i);
  }
  TrainedReadout trained;
  trained.voxels = map.selected;
  trained.training.c = c;
  trained.training.components = static_cast<int>(map.axes.cols());
  trained.training.support_vectors = static_cast<int>(support.size());
  trained.training.volumes = static_cast<int>(inputs.cols());
  SvmWeights& weights = trained.weights;
  weights.mean = map.mean;
  weights.gain = map.gain;
  weights.gamma = gamma;
  if (gamma > 0 && !support.empty()) {
    weights.projection = map.projection();
    weights.support_vectors = inputs(Eigen::all, support);
    weights.weights = coefficients(support, Eigen::all);
  } else {
    weights.weights = map.on_voxels(inputs * coefficients);
  }
  return trained;
}

}  // namespace boldloop
