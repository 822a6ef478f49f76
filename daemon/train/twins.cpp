#include "train/twins.h"

#include <tbb/parallel_for.h>

#include "base/error.h"
#include "base/statistics.h"

namespace boldloop {
namespace {

constexpr Eigen::Index kNoisePoints = 384, kProbeVolumes = 24, kFewestProbeVolumes = 5;
// How far the likeness at one shift in time must stand above that at any other. A shared task or
// rhythm makes many shifts alike.
constexpr float kTwinMargin = 0.25F;
// Interpolation in time spreads it this far.
constexpr Eigen::Index kNearShifts = 2;

// So that the product of two columns is their correlation.
Eigen::MatrixXf standardised_steps(Eigen::MatrixXf steps) {
  if (steps.size() == 0) return steps;
  const Eigen::ArrayXf sizes = steps.cwiseAbs().rowwise().mean();
  steps.array().colwise() *= (sizes > 0).select(sizes.inverse(), 0).eval();
  steps.rowwise() -= steps.colwise().mean().eval();
  for (auto step : steps.colwise()) step.normalize();
  return steps;
}

// Slides the middle of the shorter run along the longer.
bool are_twins(const Eigen::MatrixXf& a, const Eigen::MatrixXf& b) {
  const auto& [shorter, longer] =
      std::ranges::minmax(a, b, {}, [](const auto& run) { return run.cols(); });
  const Eigen::Index count = std::min(kProbeVolumes, shorter.cols() / 2);
  if (count < kFewestProbeVolumes) return false;
  const Eigen::MatrixXf correlations =
      shorter.middleCols((shorter.cols() - count) / 2, count).transpose() * longer;
  Eigen::ArrayXf likeness(longer.cols() - count + 1);
  for (Eigen::Index shift = 0; shift < likeness.size(); ++shift) {
    const auto pairs = correlations.diagonal(shift);
    likeness[shift] = quantile(std::vector(pairs.begin(), pairs.end()), 0.5);
  }
  Eigen::Index best = 0;
  const float peak = likeness.maxCoeff(&best);
  likeness(Eigen::seq(std::max<Eigen::Index>(0, best - kNearShifts),
                      std::min(likeness.size() - 1, best + kNearShifts))) = 0;
  return peak - likeness.maxCoeff() > kTwinMargin;
}

}  // namespace

void RunNoise::add(int volume_index, const Eigen::Ref<const Eigen::ArrayXf>& values) {
  const Eigen::Index count = std::min(kNoisePoints, values.size());
  if (count == 0) return;
  const auto points = values(Eigen::seqN(0, count, values.size() / count)).matrix();
  if (steps_.size() == 0) steps_.setZero(count, volume_count_);
  if (std::exchange(previous_index_, volume_index) == volume_index - 1)
    steps_.col(volume_index) = points - previous_;
  previous_ = points;
}

void refuse_twins(std::span<const RunNoise> runs) {
  std::vector<Eigen::MatrixXf> steps;
  for (const RunNoise& run : runs) steps.push_back(standardised_steps(run.steps_));
  std::vector<const RunNoise*> twins(runs.size());
  tbb::parallel_for(std::size_t{0}, runs.size(), [&](std::size_t later) {
    for (std::size_t r = 0; r < later && twins[later] == nullptr; ++r) {
      if (are_twins(steps[r], steps[later])) twins[later] = &runs[r];
    }
  });
  for (std::size_t r = 0; r < runs.size(); ++r) {
    if (twins[r] == nullptr) continue;
    throw InputError(
        "{}: holds the same volumes as {}, or another version of them, which would inflate the "
        "accuracy. Give each run once.",
        runs[r].name_, twins[r]->name_);
  }
}

}  // namespace boldloop
