#include "decode/doubts.h"

#include <fmt/core.h>

#include <algorithm>

namespace boldloop {
namespace {

constexpr double kOneSidedFivePerCent = 1.645;

// Volumes of one block share their luck, so the evidence is counted in blocks.
bool beats_chance(double balanced_accuracy, const TrainingRecord& training) {
  constexpr double kSmallestMargin = 0.1;
  const double chance =
      training.regression ? 0.5 : 1.0 / static_cast<double>(training.confusion.rows());
  const double error = training.blocks > 0 ? std::sqrt(chance * (1 - chance) / training.blocks) : 0;
  return balanced_accuracy >= chance + std::max(kSmallestMargin, kOneSidedFivePerCent * error);
}

bool correlates(const RegressionRecord& regression, int block_count) {
  constexpr double kSmallest = 0.2;
  return regression.correlation >=
         std::max(kSmallest, kOneSidedFivePerCent / std::sqrt(std::max(block_count, 1)));
}

}  // namespace

std::string describe_score(const TrainingRecord& training) {
  return training.regression
             ? fmt::format("correlation of {:.3f}", training.regression->correlation)
             : fmt::format("balanced accuracy of {:.3f}", training.balanced_accuracy());
}

bool is_unfit(const TrainingRecord& training) {
  if (training.regression) return !correlates(*training.regression, training.blocks);
  return !beats_chance(training.balanced_accuracy(), training);
}

std::vector<std::string> doubts(const TrainingRecord& training) {
  constexpr double kManyFlagged = 0.2;
  std::vector<std::string> doubts;
  if (is_unfit(training)) {
    doubts.push_back(fmt::format(
        "a {} is little or no better than chance for a session of this "
        "length, so this decoder is unfit for feedback. Check that each run has its own events "
        "file, "
        "check the lag, TR and mask, or add runs.",
        describe_score(training)));
  }
  for (const auto& [signal, accuracy, remedy] :
       {std::tuple("head motion", training.motion_accuracy, "Ask the participant to keep still"),
        std::tuple("the global signal", training.global_accuracy,
                   "Check for breathing or arousal that follows the task")}) {
    if (!beats_chance(accuracy, training)) continue;
    doubts.push_back(fmt::format(
        "{} alone predicts {}, at a balanced accuracy of {:.3f}, so the model may reward it. {}, "
        "and look at the model's maps.",
        signal, training.regression ? "which values are high" : "the labels", accuracy, remedy));
  }
  if (training.flagged_share() > kManyFlagged) {
    doubts.push_back(fmt::format(
        "{:.0f}% of the labelled volumes are flagged as artifacts, and would earn no feedback. "
        "Steady the head, or raise artifact.displacement_mm.",
        100 * training.flagged_share()));
  }
  return doubts;
}

}  // namespace boldloop
