#include "train/folds.h"

#include <algorithm>
#include <map>
#include <utility>

namespace boldloop {
namespace {

// Volumes closer than this share a haemodynamic response.
constexpr double kGuardSeconds = 8;
constexpr int kMaxBlockFolds = 5;

bool are_neighbours(const SampleInfo& a, const SampleInfo& b) {
  return a.run == b.run && std::abs(a.time_s - b.time_s) < kGuardSeconds;
}

// For each sample of the subset, the fold that tests it.
std::vector<int> folds_by_run(const Samples& samples, const Subset& subset, int max_folds) {
  std::map<int, int> order;
  std::vector<int> folds;
  for (const int sample : subset) {
    folds.push_back(order.try_emplace(samples.info[sample].run, order.size()).first->second %
                    max_folds);
  }
  return folds;
}

// Each class's blocks are dealt out in stretches, so that a fold's blocks lie close in time.
std::vector<int> folds_by_block(const Samples& samples, const Subset& subset, int max_folds) {
  std::vector<int> block_counts(samples.class_count), folds;
  const SampleInfo* previous = nullptr;
  for (const int sample : subset) {
    const SampleInfo& info = samples.info[sample];
    if (begins_block(previous, info)) ++block_counts[info.class_index];
    folds.push_back(block_counts[info.class_index] - 1);
    previous = &info;
  }
  const int fold_count = std::min({std::ranges::min(block_counts), max_folds, kMaxBlockFolds});
  for (std::size_t i = 0; i < subset.size(); ++i) {
    folds[i] = folds[i] * fold_count / block_counts[samples.info[subset[i]].class_index];
  }
  return folds;
}

std::vector<Fold> split(const Samples& samples, const Subset& subset,
                        const std::vector<int>& tests) {
  std::vector<Fold> folds(std::ranges::max(tests) + 1);
  for (std::size_t i = 0; i < subset.size(); ++i) folds[tests[i]].test.push_back(subset[i]);
  for (Fold& fold : folds) {
    std::ranges::copy_if(subset, std::back_inserter(fold.train), [&](int sample) {
      const auto is_near = [&](int test) {
        return are_neighbours(samples.info[sample], samples.info[test]);
      };
      const auto next = std::ranges::lower_bound(fold.test, sample);
      return !samples.info[sample].is_flagged && !(next != fold.test.end() && is_near(*next)) &&
             !(next != fold.test.begin() && is_near(*(next - 1)));
    });
    if ((class_sizes(samples.classes_of(fold.train), samples.class_count) == 0).any()) return {};
  }
  return folds;
}

}  // namespace

bool begins_block(const SampleInfo* previous, const SampleInfo& info) {
  return previous == nullptr || previous->class_index != info.class_index ||
         previous->value != info.value || !are_neighbours(*previous, info);
}

Folds make_folds(const Samples& samples, const Subset& subset, int max_folds) {
  auto by_run = split(samples, subset, folds_by_run(samples, subset, max_folds));
  if (!by_run.empty()) return {true, std::move(by_run)};
  return {false, split(samples, subset, folds_by_block(samples, subset, max_folds))};
}

std::vector<Fold> make_halves(const Samples& samples) {
  std::vector<int> tests;
  tests.reserve(samples.info.size());
  for (const SampleInfo& info : samples.info)
    tests.push_back(2 * info.run > samples.info.back().run ? 1 : 0);
  std::vector<Fold> folds = split(samples, samples.all(), tests);
  if (!folds.empty()) folds.erase(folds.begin());
  return folds;
}

int count_blocks(const Samples& samples) {
  const SampleInfo* previous = nullptr;
  return static_cast<int>(std::ranges::count_if(samples.info, [&](const SampleInfo& info) {
    return begins_block(std::exchange(previous, &info), info);
  }));
}

}  // namespace boldloop
