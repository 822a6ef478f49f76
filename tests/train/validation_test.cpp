#include "decode/probability.h"
#include "tests/support.h"
#include "train/calibration.h"
#include "train/estimator.h"
#include "train/fit.h"
#include "train/folds.h"
#include "train/whitener.h"

namespace boldloop {
namespace {

Eigen::MatrixXi held_out_confusion(const Samples& samples, const Settings& settings) {
  return cross_validate(samples, *classification_estimator(samples, settings), [](double) {})
      .training.confusion;
}

// Two classes in blocks of six. Noise carries over between volumes, and nothing follows the class.
Samples noise_in_blocks(int run_count, int block_count, double gap_s, std::mt19937& random) {
  constexpr int kVoxels = 400;
  Samples samples{2};
  for (int run = 0; run < run_count; ++run) {
    for (int block = 0; block < block_count; ++block) {
      const Eigen::ArrayXf shared = white_noise(kVoxels, random);
      for (int i = 0; i < 6; ++i) {
        samples.info.push_back({block % 2, run, (block * (12 + gap_s)) + (2 * i)});
        samples.features.emplace_back(shared + white_noise(kVoxels, random));
      }
    }
  }
  return samples;
}

}  // namespace

RC_GTEST_PROP(Folds, TestEachSampleOnceAndAwayFromTraining, ()) {
  std::mt19937 random(1);
  const int run_count = *rc::gen::inRange(1, 8);
  const Samples samples =
      noise_in_blocks(run_count, *rc::gen::inRange(6, 12), *rc::gen::element(0.0, 10.0), random);
  const Folds folds = make_folds(samples, samples.all(), 5);
  RC_ASSERT(folds.are_runs == (run_count > 1));
  Subset tested;
  for (const Fold& fold : folds.list) {
    tested.insert(tested.end(), fold.test.begin(), fold.test.end());
    for (const int test : fold.test) {
      RC_ASSERT(std::ranges::all_of(fold.train, [&](int train) {
        const SampleInfo &a = samples.info[test], &b = samples.info[train];
        return a.run != b.run || (run_count == 1 && std::abs(a.time_s - b.time_s) >= 8);
      }));
    }
  }
  std::ranges::sort(tested);
  RC_ASSERT(tested == samples.all());
}

// Selecting 20 voxels of 400 outside the folds, or splitting blocks, would score above 0.8.
TEST(CrossValidation, IsAtChanceOnNoise) {
  const Settings settings = with({}, {{"select.count", "20"}, {"svm.kernel", "auto"}});
  std::mt19937 random(1);
  for (const int run_count : {1, 3}) {
    constexpr int kSessions = 20;
    double accuracy = 0;
    for (int session = 0; session < kSessions; ++session) {
      const Samples samples = noise_in_blocks(run_count, 12 / run_count, 10, random);
      const Eigen::MatrixXi confusion = held_out_confusion(samples, settings);
      accuracy += 1.0 * confusion.trace() / confusion.sum() / kSessions;
    }
    EXPECT_NEAR(accuracy, 0.5, 0.08) << run_count;  // Three standard errors of 240 blocks.
  }
}

RC_GTEST_PROP(Whitener, InvertsTheCovarianceFromEitherSide, ()) {
  std::mt19937 random(*rc::gen::arbitrary<unsigned>());
  const Eigen::Index voxels = *rc::gen::inRange(1, 30), volumes = *rc::gen::inRange(1, 30);
  const Eigen::MatrixXf noise = white_noise(voxels * volumes, random).reshaped(voxels, volumes);
  const Eigen::MatrixXf identity = Eigen::MatrixXf::Identity(voxels, voxels);
  const Whitener whitener(noise);
  const Eigen::MatrixXf map = whitener.apply(identity);
  RC_ASSERT((map * (identity + noise * noise.transpose()) * map.transpose()).isIdentity(1e-3F));
  RC_ASSERT(whitener.apply_transposed(identity).isApprox(map.transpose(), 1e-4F));
}

// Without weights, the rare class would almost never be named.
TEST(CrossValidation, TreatsARareClassAsAnyOther) {
  std::mt19937 random(1);
  Samples samples{2};
  for (int i = 0; i < 2000; ++i) {
    const int class_index = i % 10 == 0 ? 0 : 1;
    samples.info.push_back({class_index, i / 500, 20.0 * i});
    samples.features.emplace_back(white_noise(4, random) +
                                  (0.5F * static_cast<float>(class_index)));
  }
  const Eigen::ArrayXXd confusion =
      held_out_confusion(samples, with({}, {{"svm.c", "0.01"}})).cast<double>();
  // The means are one deviation apart, so the best rate is the normal distribution's at 0.5.
  for (const int c : {0, 1}) EXPECT_NEAR(confusion(c, c) / confusion.row(c).sum(), 0.69, 0.07);
}

TEST(Calibration, FindsTheSlopeOfGaussianEvidence) {
  // For unit Gaussians at +-m, the log odds are 2 m x.
  std::mt19937 random(1);
  Eigen::MatrixXf decisions = white_noise(20'000, random).transpose();
  std::vector<int> classes;
  for (int i = 0; i < decisions.cols(); ++i) {
    classes.push_back(i % 4 == 0 ? 0 : 1);
    decisions(0, i) += classes.back() == 0 ? 0.8F : -0.8F;
  }
  EXPECT_NEAR(calibrate(decisions, classes, 2).slope, 1.6, 0.06);
}

}  // namespace boldloop
