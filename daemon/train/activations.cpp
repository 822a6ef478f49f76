#include "train/activations.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "design/glm.h"
#include "design/thresholds.h"
#include "train/whole_run.h"

namespace boldloop {
namespace {

constexpr double kUncorrectedP = 0.001, kFamilyWiseP = 0.05;
constexpr Eigen::Index kFewestVoxels = 10;

// Over the classes that the run has. A class with no others stands against rest.
Eigen::MatrixXd contrasts_for(const Eigen::MatrixXd& design, Eigen::Index class_count) {
  const Eigen::RowVectorXd is_present =
      (design.leftCols(class_count).colwise().squaredNorm().array() > 1e-6).cast<double>();
  Eigen::MatrixXd contrasts = Eigen::MatrixXd::Zero(2 * class_count, design.cols());
  for (int c = 0; c < class_count; ++c) {
    if (is_present[c] == 0) continue;
    contrasts.row(class_count + c).head(class_count) =
        -is_present / std::max(is_present.sum() - 1, 1.0);
    contrasts(c, c) = contrasts(class_count + c, c) = 1;
  }
  return contrasts;
}

}  // namespace

Activations::Question Activations::ask(const Samples& samples, const Subset& train, int run) const {
  const Model& model = prepared_->model;
  Question question{run, {}, {}};
  for (const Trial& trial : prepared_->schedules[run].trials())
    question.trial_classes.push_back(trial.class_index);
  std::map<double, bool> is_trained_at;
  std::set<int> trained_trials;
  for (const int sample : samples.all()) {
    const SampleInfo& info = samples.info[sample];
    if (info.run != run) continue;
    const bool is_trained = std::ranges::binary_search(train, sample);
    if (!info.is_flagged) is_trained_at[info.time_s] = is_trained;
    if (info.trial == kNoTrial || trained_trials.contains(info.trial)) continue;
    if (is_trained) trained_trials.insert(info.trial);
    // The samples' own labels, since a permutation changes them.
    question.trial_classes[info.trial] = is_trained ? info.class_index : kNoClass;
  }
  auto nearest = is_trained_at.begin();
  for (int i = 0; i < std::ssize(prepared_->runs[run]); ++i) {
    while (std::next(nearest) != is_trained_at.end() &&
           2 * i * model.tr_s > nearest->first + std::next(nearest)->first)
      ++nearest;
    if (nearest->second && is_sound(prepared_->runs[run][i], model.settings))
      question.volumes.push_back(i);
  }
  return question;
}

Activations::Answer Activations::fit(const Question& question) const {
  const Model& model = prepared_->model;
  const WholeRun run(prepared_->runs[question.run], question.volumes, model);
  const auto& trials = prepared_->schedules[question.run].trials();
  const auto class_count = std::ssize(model.classes);
  // After the classes, a regressor for each other name, and one for all trials that are held out.
  std::map<std::string, Eigen::Index> others;
  Eigen::MatrixXd task = Eigen::MatrixXd::Zero(std::ssize(question.volumes), class_count);
  for (int i = 0; const auto& [event, own_class, spelling] : trials) {
    Eigen::Index column = question.trial_classes[i++];
    if (column == kNoClass) {
      column =
          others.try_emplace(own_class == kNoClass ? event.name : "", task.cols()).first->second;
      task.conservativeResizeLike(
          Eigen::MatrixXd::Zero(task.rows(), std::max(task.cols(), column + 1)));
    }
    task.col(column) += run.response(event);
  }
  const Eigen::MatrixXd design = run.design(task);
  Estimates estimates = fit_glm(run.change(), design, contrasts_for(design, class_count),
                                model.settings.glm.noise == "ar1");
  return {std::move(estimates.effects), std::move(estimates.variances), estimates.dof,
          neighbour_correlations(estimates.residuals, model.mask, model.reference.volume.grid)};
}

std::shared_ptr<const Activations::Answer> Activations::answer(const Question& question) const {
  if (const std::scoped_lock lock(mutex_); answers_.contains(question))
    return answers_.at(question);
  auto answer = std::make_shared<const Answer>(fit(question));
  const std::scoped_lock lock(mutex_);
  // Permutations never ask the same again.
  if (answers_.size() > 32 + (2 * prepared_->runs.size())) answers_.clear();
  return answers_[question] = answer;
}

Selection Activations::select(const Samples& samples, const Subset& train,
                              const Settings& settings) const {
  const std::string& scheme = settings.select.scheme;
  const Mask& mask = prepared_->model.mask;
  const Eigen::Index count = samples.class_count, first = scheme.ends_with('*') ? count : 0;
  Eigen::ArrayXXf effects = Eigen::ArrayXXf::Zero(count, std::ssize(mask)), variances = effects;
  Eigen::Array3d correlations = Eigen::Array3d::Zero();
  double dof = 0;
  std::set<int> runs;
  for (const int sample : train) runs.insert(samples.info[sample].run);
  for (const int run : runs) {
    const auto part = answer(ask(samples, train, run));
    effects += part->effects.middleRows(first, count);
    variances += part->variances.middleRows(first, count);
    correlations += part->dof * part->correlations;
    dof += part->dof;
  }

  Mask searched;
  std::vector<int> features;
  for (int i = 0; i < std::ssize(mask); ++i) {
    if (scheme.starts_with('r') && !std::ranges::binary_search(prepared_->regions, mask[i]))
      continue;
    searched.push_back(mask[i]);
    features.push_back(i);
  }
  if (searched.empty()) throw InputError("the regions lie outside the mask. Correct one of them.");
  Selection selection;
  selection.t_values = t_values(effects, variances);
  selection.threshold =
      scheme.ends_with('f')
          ? family_wise_threshold(
                kFamilyWiseP, dof,
                count_resels(searched, prepared_->model.reference.volume.grid, correlations / dof),
                static_cast<double>(searched.size()))
          : uncorrected_threshold(kUncorrectedP, dof);
  const Eigen::ArrayXf peaks = selection.t_values.colwise().maxCoeff().transpose().eval()(features);
  selection.passed_count = (peaks > static_cast<float>(selection.threshold)).count();
  for (const int place :
       highest(peaks, std::max(selection.passed_count, std::min(kFewestVoxels, peaks.size()))))
    selection.voxels.push_back(features[place]);
  return selection;
}

}  // namespace boldloop
