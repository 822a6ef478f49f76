#include "train/search.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

#include "decode/probability.h"
#include "train/calibration.h"
#include "train/feature_map.h"
#include "train/folds.h"
#include "train/svm.h"

namespace boldloop {
namespace {

constexpr int kMaxSearchFolds = 5;

// The candidates that share one kernel, by rising C.
struct KernelPath {
  double gamma;
  std::vector<double> cs;
  std::vector<Eigen::MatrixXf> decisions;  // For each C: pairs by held-out samples.
};

std::vector<double> given_or_powers(std::vector<double> given, double unit, int first, int last) {
  std::ranges::sort(given);
  if (!given.empty()) return given;
  std::vector<double> values;
  for (int power = first; power <= last; power += 2) values.push_back(std::ldexp(unit, power));
  return values;
}

// A standardised sample's squared length is about the number of features, which sets the units.
std::vector<KernelPath> make_grid(const Samples& samples, const Settings& settings) {
  const double unit = 1.0 / static_cast<double>(selected_count(samples, settings));
  const auto& svm = settings.svm;
  std::vector<KernelPath> grid;
  if (svm.kernel == "linear") {
    grid.push_back({0, given_or_powers(svm.c, unit, -6, 8), {}});
  } else {
    for (const double gamma : given_or_powers(svm.gamma, unit, -7, 1)) {
      grid.push_back({gamma, given_or_powers(svm.c, 1, -2, 10), {}});
    }
  }
  return grid;
}

// Voxels are paid for once, in the inner products; the grid then costs nothing that grows with
// them.
void decide_fold(const Samples& samples, const Fold& fold, const Settings& settings,
                 Eigen::Index first_column, std::vector<KernelPath>& grid) {
  const FeatureMap map = fit_feature_map(samples, fold.train, settings);
  const Eigen::MatrixXf& train = map.train_inputs;
  const Eigen::MatrixXf test = map.apply(samples, fold.test);
  const Eigen::MatrixXf gram = gram_matrix(train);
  const Eigen::MatrixXf cross = train.transpose() * test;
  const Eigen::VectorXf train_lengths2 = gram.diagonal();
  const Eigen::VectorXf test_lengths2 = test.colwise().squaredNorm();
  for (KernelPath& path : grid) {
    SvmProblem problem(kernel_matrix(gram, train_lengths2, train_lengths2, path.gamma),
                       samples.classes_of(fold.train), samples.class_count);
    const Eigen::MatrixXf kernel = kernel_matrix(cross, train_lengths2, test_lengths2, path.gamma);
    SvmSolution solution;
    for (std::size_t i = 0; i < path.cs.size(); ++i) {
      if (solution.is_bounded) solution = problem.solve(path.cs[i]);
      path.decisions[i].middleCols(first_column, test.cols()) =
          (solution.decide(kernel).colwise() - solution.centre) / solution.scale;
    }
  }
}

struct Scored {
  SvmChoice choice;
  double loss = std::numeric_limits<double>::infinity();
};

Scored search_kernel(const Samples& samples, const std::vector<Fold>& folds,
                     const Settings& settings) {
  std::vector<KernelPath> grid = make_grid(samples, settings);
  const KernelPath& middle = grid[grid.size() / 2];
  Scored best{{settings, middle.gamma, middle.cs[middle.cs.size() / 2], 1,
               Eigen::VectorXf::Zero(pair_count(samples.class_count))}};
  if (folds.empty()) return best;

  Subset tested;
  std::vector<Eigen::Index> first_columns;
  for (const Fold& fold : folds) {
    first_columns.push_back(std::ssize(tested));
    tested.insert(tested.end(), fold.test.begin(), fold.test.end());
  }
  for (KernelPath& path : grid) {
    path.decisions.assign(path.cs.size(),
                          Eigen::MatrixXf(pair_count(samples.class_count), tested.size()));
  }
  tbb::parallel_for(std::size_t{0}, folds.size(), [&](std::size_t i) {
    decide_fold(samples, folds[i], settings, first_columns[i], grid);
  });

  const std::vector<int> classes = samples.classes_of(tested);
  for (const KernelPath& path : grid) {
    for (std::size_t i = 0; i < path.cs.size(); ++i) {
      if (i > 0 && path.decisions[i] == path.decisions[i - 1]) continue;
      const Eigen::VectorXf shift =
          shift_for_rare_classes(path.decisions[i], classes, samples.class_count);
      const auto [slope, loss] =
          calibrate(path.decisions[i].colwise() - shift, classes, samples.class_count);
      if (loss < best.loss) best = {{settings, path.gamma, path.cs[i], slope, shift}, loss};
    }
  }
  return best;
}

}  // namespace

SvmChoice search_grid(const Samples& samples, const Subset& subset, const Settings& settings) {
  const std::vector<Fold> folds = make_folds(samples, subset, kMaxSearchFolds).list;
  if (settings.svm.kernel != "auto") return search_kernel(samples, folds, settings).choice;
  // The two winners of Song et al. 2011.
  Settings many = settings, few = settings;
  many.svm.kernel = "linear";
  few.svm.kernel = "rbf";
  few.select.scheme = "top";
  few.select.count =
      std::min(settings.select.few_count, static_cast<int>(selected_count(samples, settings)));
  const Scored linear = search_kernel(samples, folds, many);
  const Scored rbf = search_kernel(samples, folds, few);
  return rbf.loss < linear.loss ? rbf.choice : linear.choice;
}

}  // namespace boldloop
