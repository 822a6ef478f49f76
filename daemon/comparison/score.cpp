#include "comparison/score.h"

#include <tbb/task_arena.h>

#include <numeric>

#include "base/clock.h"
#include "train/feature_map.h"
#include "train/fit.h"

namespace boldloop {

Eigen::ArrayXi tested_counts(const Samples& samples, const Fold& fold) {
  Eigen::ArrayXi counts = class_sizes(samples.classes_of(fold.test), samples.class_count);
  // Each goes with the next sample of its run, or else with the run's last.
  const auto order = [](const SampleInfo& info) { return std::pair(info.run, info.time_s); };
  for (const SampleInfo& lost : samples.unanswered) {
    auto next = std::ranges::lower_bound(samples.info, order(lost), {}, order);
    if (next != samples.info.begin() && (next == samples.info.end() || next->run != lost.run))
      --next;
    if (std::ranges::binary_search(fold.test, next - samples.info.begin()))
      ++counts[lost.class_index];
  }
  return counts;
}

pb::FoldScore score_fold(const Samples& samples, const Fold& fold, const Settings& settings) {
  pb::FoldScore score;
  // Candidates share the runs' GLMs, so the first must not be charged for them.
  const auto asked = Clock::now();
  selected_count(samples, fold.train, settings);
  const auto start = Clock::now();
  score.set_glm_s(to_ms(start - asked) / 1000);
  // So that a thread that waits takes on no other candidate's work, which would count as this
  // one's.
  const TrainedReadout trained = tbb::this_task_arena::isolate([&] {
    const SvmChoice choice = search_grid(samples, fold.train, settings);
    score.set_inner_accuracy(choice.accuracy);
    return fit_classifier(samples, fold.train, choice);
  });
  const auto fitted = Clock::now();
  Classifier classifier(trained.weights, samples.class_count);
  score.mutable_correct()->Resize(samples.class_count, 0);
  for (const int sample : fold.test) {
    classifier.classify(samples.features[sample](trained.voxels));
    const int answer = decides_by_vote(settings) ? classifier.voted() : classifier.predicted();
    if (answer == samples.info[sample].class_index)
      score.set_correct(answer, score.correct(answer) + 1);
  }
  score.set_test_s(to_ms(Clock::now() - fitted) / 1000);
  score.set_train_s(to_ms(fitted - start) / 1000);
  for (const int count : tested_counts(samples, fold)) score.add_tested(count);
  score.set_c(trained.training.c);
  score.set_gamma(trained.weights.gamma);
  score.set_voxels(static_cast<double>(trained.voxels.size()));
  score.set_components(trained.training.components);
  score.set_support_share(1.0 * trained.training.support_vectors / trained.training.volumes);
  return score;
}

double plain_accuracy_of(const pb::FoldScore& fold) {
  return std::reduce(fold.correct().begin(), fold.correct().end(), 0.0) /
         std::reduce(fold.tested().begin(), fold.tested().end(), 0.0);
}

double accuracy_of(const pb::FoldScore& fold) {
  const auto counts = [](const auto& field) -> Eigen::ArrayXi {
    return Eigen::ArrayX<unsigned>::Map(field.data(), field.size()).template cast<int>();
  };
  return balanced_accuracy(counts(fold.correct()), counts(fold.tested()));
}

pb::FoldScore pooled(const FoldScores& folds) {
  pb::FoldScore all;
  all.mutable_tested()->Resize(folds[0].tested_size(), 0);
  all.mutable_correct()->Resize(folds[0].tested_size(), 0);
  for (const pb::FoldScore& fold : folds) {
    for (int c = 0; c < all.tested_size(); ++c) {
      all.set_tested(c, all.tested(c) + fold.tested(c));
      all.set_correct(c, all.correct(c) + fold.correct(c));
    }
    all.set_voxels(all.voxels() + (fold.voxels() / folds.size()));
    all.set_components(all.components() + (fold.components() / folds.size()));
    all.set_support_share(all.support_share() + (fold.support_share() / folds.size()));
    all.set_train_s(all.train_s() + (fold.train_s() / folds.size()));
    all.set_test_s(all.test_s() + (fold.test_s() / folds.size()));
  }
  return all;
}

std::vector<int> ranked(const std::vector<double>& accuracies) {
  std::vector<int> indices(accuracies.size());
  std::ranges::iota(indices, 0);
  // Rounded, since equal shares may have been summed in another order.
  std::ranges::stable_sort(indices, {}, [&](int i) { return -std::round(1e9 * accuracies[i]); });
  return indices;
}

}  // namespace boldloop
