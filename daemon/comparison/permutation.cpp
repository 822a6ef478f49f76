#include "comparison/permutation.h"

#include <tbb/parallel_for.h>

#include <boost/random/uniform_int_distribution.hpp>
#include <deque>
#include <random>

#include "base/error.h"
#include "base/statistics.h"
#include "comparison/sampling.h"
#include "comparison/score.h"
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

  Eigen::ArrayXi correct_counts(const Samples& samples) {
    problem_.relabel(samples.classes_of(fold_.train));
    const SvmSolution solution = problem_.solve(c_);
    return count_correct(
        by_vote_ ? solution.votes(test_kernel_)
                 : most_probable(solution.evidence(test_kernel_), 1, samples.class_count),
        samples.classes_of(fold_.test), samples.class_count);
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

// Permuting events of unequal length changes the classes' sizes, and with them what plain accuracy
// a guess would reach. So labellings are compared by their balanced accuracy.
struct Counts {
  Eigen::ArrayXi correct, tested;

  [[nodiscard]] double balanced() const { return balanced_accuracy(correct, tested); }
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
  std::optional<Counts> validate(std::vector<SampleInfo> info) {
    samples_.info = std::move(info);
    // Folds of blocks are dealt out by label.
    if (!folds_.are_runs)
      folds_.list = make_folds(samples_, samples_.all(), std::numeric_limits<int>::max()).list;
    const auto lacks_a_class = [&](const Fold& fold) {
      return (class_sizes(samples_.classes_of(fold.train), samples_.class_count) == 0).any();
    };
    if (folds_.list.empty() || std::ranges::any_of(folds_.list, lacks_a_class)) return std::nullopt;
    Counts counts{Eigen::ArrayXi::Zero(samples_.class_count),
                  Eigen::ArrayXi::Zero(samples_.class_count)};
    for (const Fold& fold : folds_.list) counts.tested += tested_counts(samples_, fold);
    for (FoldSolver& solver : fixed_) counts.correct += solver.correct_counts(samples_);
    if (!fixed_.empty()) return counts;
    for (const Fold& fold : folds_.list) {
      const SvmChoice choice = searches_ ? search_grid(samples_, fold.train, settings_)
                                         : middle_of_grid(samples_, fold.train, settings_);
      counts.correct += FoldSolver(samples_, fold, choice).correct_counts(samples_);
    }
    return counts;
  }

 private:
  Samples samples_;
  Folds folds_;
  Settings settings_;
  bool searches_;
  std::deque<FoldSolver> fixed_;
};

// Each has a seed of its own, so it does not matter which thread draws it.
double permuted_accuracy(Validator& validator, const Samples& samples,
                         const std::vector<int>& starts, int seed, int number) {
  constexpr int kMaxDraws = 1000;
  std::seed_seq seeds{seed, number};
  std::mt19937 random(seeds);
  for (int draw = 0; draw < kMaxDraws; ++draw) {
    if (const auto counts = validator.validate(shuffled(samples.info, starts, random)))
      return counts->balanced();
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
  // Stimuli that the schedule has joined are one trial of many volumes.
  const std::size_t part_count =
      trials == blocks && !is_by_trial(settings) ? samples.info.size() : trials.size() - 1;
  const bool are_blocks = settings.permute.unit == "auto"
                              ? part_count >= kTrialsInBlock * (blocks.size() - 1)
                              : settings.permute.unit == "blocks";
  const std::vector<int>& starts = are_blocks ? blocks : trials;
  const Folds folds = comparison_folds(samples, settings);
  const auto changes_class = [](const SampleInfo& a, const SampleInfo& b) {
    return a.run == b.run && a.class_index != b.class_index;
  };
  const auto observed = Validator(samples, folds, settings).validate(samples.info);
  if (!observed || std::ranges::adjacent_find(samples.info, changes_class) == samples.info.end())
    throw InputError(
        "no run has two classes, so no label can trade places. Give runs that mix the classes.");
  std::vector<double> nulls(count);
  // A few long stretches, since each begins by copying the samples.
  const int stretch_count = std::min(count, 4 * tbb::this_task_arena::max_concurrency());
  tbb::parallel_for(0, stretch_count, [&](int stretch) {
    Validator validator(samples, folds, settings);
    for (int i = stretch; i < count; i += stretch_count) {
      nulls[i] = permuted_accuracy(validator, samples, starts, settings.permute.seed, i);
      on_progress(1.0 / count);
    }
  });

  const int tested = observed->tested.sum();
  const auto as_good = std::ranges::count_if(
      nulls, [least = observed->balanced() - 1e-9](double null) { return null >= least; });
  pb::PermutationTest test;
  test.set_accuracy(1.0 * observed->correct.sum() / tested);
  test.set_balanced_accuracy(observed->balanced());
  test.set_p_value(static_cast<double>(1 + as_good) / (1 + count));
  test.set_count(count);
  test.set_unit(are_blocks ? "blocks" : "trials");
  test.set_units(starts.size() - 1);
  test.set_samples(tested);
  test.set_held_out(folds.are_runs ? "runs" : "blocks");
  test.set_is_offline(!offline_settings(settings).empty());
  test.set_null_mean(Eigen::ArrayXd::Map(nulls.data(), count).mean());
  test.set_null_95th_percentile(quantile(nulls, 0.95));
  for (const double null : nulls) ++(*test.mutable_null_counts())[std::lround(null * tested)];
  return test;
}

}  // namespace boldloop
