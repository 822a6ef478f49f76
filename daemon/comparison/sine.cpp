#include "comparison/sine.h"

#include <tbb/parallel_for.h>

#include <numbers>

#include "base/error.h"
#include "comparison/offline/volume_filters.h"
#include "comparison/plan.h"
#include "comparison/sampling.h"
#include "comparison/score.h"
#include "simulation/phantom.h"

namespace boldloop {
namespace {

Samples sine_samples(double noise, int repetition, const Settings& settings) {
  constexpr int kSamples = 40, kPixels = 50;
  constexpr double kPixelMm = 2, kCyclesPerMm = 0.1;
  const Grid grid{{kPixels, kPixels, 1}, Eigen::Affine3d(Eigen::Scaling(kPixelMm))};
  const Eigen::ArrayXf grating =
      Eigen::ArrayXf::NullaryExpr(grid.voxel_count(), [](Eigen::Index i) {
        return static_cast<float>(std::sin(2 * std::numbers::pi * kCyclesPerMm * kPixelMm *
                                           static_cast<double>(i % kPixels)));
      });
  VolumeFilters filters(grid, grid, settings);
  std::mt19937 random(repetition + 1);
  Samples samples{.class_count = 2};
  for (int i = 0; i < kSamples; ++i) {
    samples.info.push_back({i % 2, i, 0});
    samples.features.push_back(
        filters.apply(((i % 2 == 0 ? 1.0F : -1.0F) * grating) +
                      (static_cast<float>(noise) * white_noise(grating.size(), random))));
  }
  scale_to_length(samples, settings.offline.vector_length);
  return samples;
}

}  // namespace

pb::Participant compare_on_sines(const pb::Comparison& plan, const SineOptions& options,
                                 const ProgressListener& on_progress) {
  pb::Participant result;
  result.add_classes("sine");
  result.add_classes("opposite");
  const std::vector<Candidate> candidates = candidates_of(plan);
  for (const Candidate& candidate : candidates) {
    const Settings settings = candidate.settings();
    if (selects_by_glm(settings))
      throw InputError(
          "the sine patterns have no time course for select.scheme = {}. Choose top or none.",
          settings.select.scheme);
    pb::Outcome& outcome = *result.add_outcomes();
    for (int i = 0; i < options.repetitions; ++i) outcome.add_folds();
    tbb::parallel_for(0, options.repetitions, [&](int repetition) {
      const Samples samples = sine_samples(options.noise, repetition, settings);
      FoldScores scores;
      for (const Fold& fold : comparison_folds(samples, {}).list)
        *scores.Add() = score_fold(samples, fold, settings);
      *outcome.mutable_folds(repetition) = pooled(scores);
      on_progress("simulating", 1.0 / static_cast<double>(options.repetitions * candidates.size()));
    });
  }
  return result;
}

}  // namespace boldloop
