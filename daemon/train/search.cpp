#include "train/search.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

#include "decode/probability.h"
#include "train/calibration.h"
#include "train/feature_map.h"
#include "train/products.h"
#include "train/svm.h"

namespace boldloop {
namespace {

struct KernelPath : GridLine {
  std::vector<Eigen::MatrixXf> decisions;  // For each C: pairs by held-out samples.
  std::vector<std::vector<int>> votes;     // Or their classes, by vote.
};

std::vector<double> given_or_powers(std::vector<double> given, double unit, int first, int last) {
  std::ranges::sort(given);
  if (!given.empty()) return given;
  std::vector<double> values;
  for (int power = first; power <= last; power += 2) values.push_back(std::ldexp(unit, power));
  return values;
}

void decide_fold(const Samples& samples, const Fold& fold, const Settings& settings,
                 Eigen::Index first_column, std::vector<KernelPath>& grid) {
  const FoldProducts products(samples, fold, settings);

  for (KernelPath& path : grid) {
    SvmProblem problem(products.train_kernel(path.gamma), samples.classes_of(fold.train),
                       samples.class_count);
    const Eigen::MatrixXf kernel = products.test_kernel(path.gamma);
    SvmSolution solution;
    for (std::size_t i = 0; i < path.cs.size(); ++i) {
      if (solution.is_bounded) solution = problem.solve(path.cs[i]);
      if (decides_by_vote(settings)) {
        std::ranges::copy(solution.votes(kernel), path.votes[i].begin() + first_column);
      } else {
        path.decisions[i].middleCols(first_column, kernel.cols()) = solution.evidence(kernel);
      }
    }
  }
}

struct Scored {
  SvmChoice choice;
  double loss = std::numeric_limits<double>::infinity();
};

Scored score_point(const KernelPath& path, std::size_t i, const std::vector<int>& classes,
                   SvmChoice choice, int class_count) {
  const auto accuracy_of = [&](const std::vector<int>& answers) {
    return balanced_accuracy(count_correct(answers, classes, class_count),
                             class_sizes(classes, class_count));
  };
  choice.gamma = path.gamma;
  choice.c = path.cs[i];
  if (decides_by_vote(choice.settings)) {
    choice.accuracy = accuracy_of(path.votes[i]);
    return {choice, 1 - choice.accuracy};
  }
  choice.shift = shift_for_rare_classes(path.decisions[i], classes, class_count);
  const Eigen::MatrixXf evidence = path.decisions[i].colwise() - choice.shift;
  const auto [slope, loss] = calibrate(evidence, classes, class_count);
  choice.slope = slope;
  choice.accuracy = accuracy_of(most_probable(evidence, slope, class_count));
  return {choice, loss};
}

Scored search_kernel(const Samples& samples, const Subset& subset, const std::vector<Fold>& folds,
                     const Settings& settings) {
  std::vector<KernelPath> grid;
  for (const GridLine& line : make_grid(samples, subset, settings)) grid.push_back({line, {}, {}});
  Scored best{middle_of_grid(samples, subset, settings)};
  const bool by_vote = decides_by_vote(settings);
  if (folds.empty() || (by_vote && grid.size() == 1 && grid[0].cs.size() == 1)) return best;

  Subset tested;
  std::vector<Eigen::Index> first_columns;
  for (const Fold& fold : folds) {
    first_columns.push_back(std::ssize(tested));
    tested.insert(tested.end(), fold.test.begin(), fold.test.end());
  }
  for (KernelPath& path : grid) {
    path.votes.assign(path.cs.size(), std::vector<int>(by_vote ? tested.size() : 0));
    path.decisions.assign(path.cs.size(), Eigen::MatrixXf(pair_count(samples.class_count),
                                                          by_vote ? 0 : tested.size()));
  }
  tbb::parallel_for(std::size_t{0}, folds.size(), [&](std::size_t i) {
    decide_fold(samples, folds[i], settings, first_columns[i], grid);
  });

  const std::vector<int> classes = samples.classes_of(tested);
  for (const KernelPath& path : grid) {
    for (std::size_t i = 0; i < path.cs.size(); ++i) {
      if (!by_vote && i > 0 && path.decisions[i] == path.decisions[i - 1]) continue;
      Scored scored = score_point(path, i, classes, best.choice, samples.class_count);
      if (scored.loss < best.loss) best = std::move(scored);
    }
  }
  return best;
}

}  // namespace

// A standardised sample's squared length is about the number of features, which sets the units.
std::vector<GridLine> make_grid(const Samples& samples, const Subset& subset,
                                const Settings& settings) {
  const double unit = 1.0 / static_cast<double>(selected_count(samples, subset, settings));
  const auto& svm = settings.svm;
  std::vector<GridLine> grid;
  if (svm.kernel == "linear") {
    grid.push_back({0, given_or_powers(svm.c, unit, -6, 8)});
  } else {
    for (const double gamma : given_or_powers(svm.gamma, unit, -7, 1)) {
      grid.push_back({gamma, given_or_powers(svm.c, 1, -2, 10)});
    }
  }
  return grid;
}

SvmChoice middle_of_grid(const Samples& samples, const Subset& subset, Settings settings) {
  if (settings.svm.kernel == "auto") settings.svm.kernel = "linear";
  const std::vector<GridLine> grid = make_grid(samples, subset, settings);
  const GridLine& middle = grid[grid.size() / 2];
  return {std::move(settings), middle.gamma, middle.cs[middle.cs.size() / 2], 1,
          Eigen::VectorXf::Zero(pair_count(samples.class_count))};
}

std::vector<Settings> kernels_to_try(const Samples& samples, const Subset& subset,
                                     const Settings& settings) {
  if (settings.svm.kernel != "auto") return {settings};
  // The two winners of Song et al. 2011.
  Settings many = settings, few = settings;
  many.svm.kernel = "linear";
  few.svm.kernel = "rbf";
  few.select.scheme = "top";
  few.select.count = std::min(settings.select.few_count,
                              static_cast<int>(selected_count(samples, subset, settings)));
  return {many, few};
}

SvmChoice search_grid(const Samples& samples, const Subset& subset, const Settings& settings) {
  const std::vector<Fold> folds = make_folds(samples, subset, kMaxSearchFolds).list;
  std::vector<Scored> scores;
  for (const Settings& each : kernels_to_try(samples, subset, settings))
    scores.push_back(search_kernel(samples, subset, folds, each));
  return std::ranges::min_element(scores, {}, &Scored::loss)->choice;
}

}  // namespace boldloop
