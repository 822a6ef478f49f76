#include "study/permutation.h"

#include <tbb/parallel_for.h>

#include <boost/random/uniform_int_distribution.hpp>
#include <deque>
#include <random>

#include "base/error.h"
#include "base/statistics.h"
#include "study/sampling.h"
#include "study/score.h"
#include "train/feature_map.h"
#include "train/products.h"
#include "train/search.h"
#include "train/svm.h"

namespace boldloop {
namespace {

// Stretches of samples that keep one label, each from its first sample. The last entry is the end.
std::vector<int> unit_starts(const Samples& samples, const Settings& settings, bool are_blocks) {
  std::vector<int> starts;
  const SampleInfo* previous = nullptr;
  for (int i = 0; const SampleInfo& info : samples.info) {
    const bool follows_its_like = previous != nullptr && previous->run == info.run &&
                                  previous->class_index == info.class_index;
    bool begins = is_by_trial(settings) ? !follows_its_like : begins_block(previous, info);
    if (!are_blocks) begins = begins || previous->trial != info.trial;
    if (begins) starts.push_back(i);
    previous = &info;
    ++i;
  }
  starts.push_back(static_cast<int>(samples.info.size()));
  return starts;
}

std::vector<SampleInfo> shuffled(std::vector<SampleInfo> info, const std::vector<int>& starts,
                                 std::mt19937& random) {
  std::vector<int> classes;
  // Fisher and Yates within each run, by a distribution that is the same on every platform.
  for (int unit = 0, first = 0; unit + 1 < std::ssize(starts); ++unit) {
    if (info[starts[unit]].run != info[starts[first]].run) first = unit;
    classes.push_back(info[starts[unit]].class_index);
    std::swap(classes[unit],
              classes[boost::random::uniform_int_distribution<int>(first, unit)(random)]);
  }
  for (int unit = 0; unit < std::ssize(classes); ++unit) {
    for (int i = starts[unit]; i < starts[unit + 1]; ++i) info[i].class_index = classes[unit];
  }
  return info;
}

// One fold's kernels, for any labels that its feature map holds for.
class FoldSolver {
 public:
  FoldSolver(const Samples& samples, const Fold& fold, const SvmChoice& choice)
      : FoldSolver(samples, fold, choice, FoldProducts(samples, fold, choice.settings)) {}

  int count_correct(const Samples& samples) {
    problem_.relabel(samples.classes_of(fold_.train));
    const SvmSolution solution = problem_.solve(c_);
    const std::vector<int> classes = samples.classes_of(fold_.test);
    return by_vote_ ? solution.count_voted(test_kernel_, classes)
                    : count_most_probable(solution.evidence(test_kernel_), 1, classes,
                                          samples.class_count);
  }

 private:
  FoldSolver(const Samples& samples, const Fold& fold, const SvmChoice& choice,
             const FoldProducts& products)
      : fold_(fold),
        c_(choice.c),
        by_vote_(decides_by_vote(choice.settings)),
        problem_(products.train_kernel(choice.gamma), samples.classes_of(fold.train),
                 samples.class_count),
        test_kernel_(products.test_kernel(choice.gamma)) {}

  Fold fold_;
  double c_;
  bool by_vote_;
  SvmProblem problem_;
  Eigen::MatrixXf test_kernel_;
};

// Cross-validates one labelling after another.
class Validator {
 public:
  Validator(const Samples& samples, const Folds& folds, const Settings& settings)
      : samples_(samples),
        folds_(folds),
        settings_(settings),
        // Only a grid that the user has listed is searched, since it costs so many times more.
        searches_(settings.svm.c.size() > 1 || settings.svm.gamma.size() > 1) {
    if (searches_ || !folds.are_runs || map_sees_labels(settings)) return;
    for (const Fold& fold : folds.list)
      fixed_.emplace_back(samples, fold, middle_of_grid(samples, fold.train, settings));
  }

  // Absent if some fold would lack a class.
  std::optional<int> count_correct(std::vector<SampleInfo> info) {
    samples_.info = std::move(info);
    // Folds of blocks are dealt out by label.
    if (!folds_.are_runs)
      folds_.list = make_folds(samples_, samples_.all(), std::numeric_limits<int>::max()).list;
    const auto lacks_a_class = [&](const Fold& fold) {
      return (class_sizes(samples_.classes_of(fold.train), samples_.class_count) == 0).any();
    };
    if (folds_.list.empty() || std::ranges::any_of(folds_.list, lacks_a_class)) return std::nullopt;
    int correct = 0;
    for (FoldSolver& solver : fixed_) correct += solver.count_correct(samples_);
    if (!fixed_.empty()) return correct;
    for (const Fold& fold : folds_.list) {
      const SvmChoice choice = searches_ ? search_grid(samples_, fold.train, settings_)
                                         : middle_of_grid(samples_, fold.train, settings_);
      correct += FoldSolver(samples_, fold, choice).count_correct(samples_);
    }
    return correct;
  }

 private:
  Samples samples_;
  Folds folds_;
  Settings settings_;
  bool searches_;
  std::deque<FoldSolver> fixed_;
};

// Each has a seed of its own, so it does not matter which thread draws it.
int count_under_permutation(Validator& validator, const Samples& samples,
                            const std::vector<int>& starts, int seed, int number) {
  constexpr int kMaxDraws = 1000;
  std::seed_seq seeds{seed, number};
  std::mt19937 random(seeds);
  for (int draw = 0; draw < kMaxDraws; ++draw) {
    if (const auto correct = validator.count_correct(shuffled(samples.info, starts, random)))
      return *correct;
  }
  throw InputError("hardly any permutation leaves every class in every fold. Add a run.");
}

}  // namespace

pb::PermutationTest permutation_test(const Samples& samples, const Settings& settings, int count,
                                     const std::function<void(double)>& on_progress) {
  // By chance, like trials follow each other half the time at most.
  constexpr std::size_t kTrialsInBlock = 3;
  const std::vector<int> trials = unit_starts(samples, settings, false),
                         blocks = unit_starts(samples, settings, true);
  const bool are_blocks = settings.permute.unit == "auto"
                              ? trials.size() - 1 >= kTrialsInBlock * (blocks.size() - 1)
                              : settings.permute.unit == "blocks";
  const std::vector<int>& starts = are_blocks ? blocks : trials;
  const Folds folds = study_folds(samples, settings);
  const int correct = Validator(samples, folds, settings).count_correct(samples.info).value_or(0);
  std::vector<int> nulls(count);
  // A few long stretches, since each begins by copying the samples.
  const int stretch_count = std::min(count, 4 * tbb::this_task_arena::max_concurrency());
  tbb::parallel_for(0, stretch_count, [&](int stretch) {
    Validator validator(samples, folds, settings);
    for (int i = stretch; i < count; i += stretch_count) {
      nulls[i] = count_under_permutation(validator, samples, starts, settings.permute.seed, i);
      on_progress(1.0 / count);
    }
  });

  double tested = 0;
  for (const Fold& fold : folds.list) tested += tested_counts(samples, fold).sum();
  pb::PermutationTest test;
  test.set_accuracy(correct / tested);
  test.set_p_value(
      static_cast<double>(1 + std::ranges::count_if(nulls, [&](int n) { return n >= correct; })) /
      (1 + count));
  test.set_count(count);
  test.set_unit(are_blocks ? "blocks" : "trials");
  test.set_units(starts.size() - 1);
  test.set_samples(std::lround(tested));
  test.set_null_mean(Eigen::ArrayXi::Map(nulls.data(), count).cast<double>().mean() / tested);
  test.set_null_95th_percentile(quantile(nulls, 0.95) / tested);
  for (const int null : nulls) ++(*test.mutable_null_counts())[null];
  return test;
}

}  // namespace boldloop
