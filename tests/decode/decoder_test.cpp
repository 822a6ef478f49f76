#include "decode/decoder.h"

#include <fmt/ranges.h>

#include <hwy/targets.h>

#include "decode/model_file.h"
#include "decode/probability.h"
#include "decode/readouts/classes.h"
#include "tests/support.h"

namespace boldloop {

namespace {

std::string slice_times() {
  const int count = small_model().reference.volume.grid.size.z();
  return fmt::format("[{}]", fmt::join(Eigen::ArrayXd::LinSpaced(count, 0, 1.9), ", "));
}

// A column for each volume: the probabilities, then the motion in mm.
Eigen::ArrayXXd results_with(std::int64_t target, const Model& model,
                             const std::vector<PackedVolume>& volumes) {
  hwy::SetSupportedTargetsForTest(target);
  Decoder decoder(model, model.settings, small_simulation().events(3));
  Eigen::ArrayXXd results = Eigen::ArrayXXd::Zero(10, std::ssize(volumes));
  for (int index = 0; index < results.cols(); ++index) {
    Stopwatch stopwatch;
    if (has_prediction(decoder.decode(volumes[index], index, stopwatch)))
      results.col(index) << decoder.find<ClassReadout>()->values(),
          decoder.frame().measurement->signals.segment<6>(Signals::kMotion);
  }
  hwy::SetSupportedTargetsForTest(0);
  return results;
}

}  // namespace

TEST(Decoder, GivesTheScalarResultsWithEveryInstructionSet) {
  const auto run = small_simulation().open(3);
  std::vector<PackedVolume> volumes(run->info.volume_count);
  std::ranges::generate(volumes, [&] { return run->next(); });
  const auto targets = hwy::SupportedAndGeneratedTargets();
  ASSERT_GE(targets.back(), HWY_EMU128);  // Plain C++, as is HWY_SCALAR after it.
  const Model rbf =
      train_small_model(with({}, {{"svm.kernel", "rbf"}, {"features.pca_variance", "0.9"}}));
  for (const Model* model : {&small_model(), &rbf}) {
    const Eigen::ArrayXXd scalar = results_with(targets.back(), *model, volumes);
    ASSERT_GT(scalar.maxCoeff(), 0.5);
    for (const auto target : targets)
      EXPECT_LT((results_with(target, *model, volumes) - scalar).abs().maxCoeff(), 1e-3)
          << hwy::TargetName(target);
  }
}

TEST(Decoder, AllocatesNothingForAVolume) {
  const Model rbf = train_small_model(with(
      {}, {{"svm.kernel", "rbf"}, {"features.pca_variance", "0.9"}, {"nuisance.drift", "true"}}));
  const Model of_trials = train_small_model(with({}, {{"features.samples", "trials"},
                                                      {"preprocess.slice_timing", "true"},
                                                      {"run.slice_times_s", slice_times()}}));
  Model with_regions = small_model();
  with_regions.reference.regions = {small_model().readouts[0].voxels,
                                    small_model().readouts[1].voxels};
  for (const Model* model : {&small_model(), &rbf, &of_trials, &std::as_const(with_regions)}) {
    const std::size_t at_start = allocation_count();
    Decoder decoder(*model, model->settings, small_simulation().events(3), {.wants_voxels = true});
    ASSERT_GT(allocation_count(), at_start);
    const auto run = small_simulation().open(3);
    for (int index = 0; index < run->info.volume_count; ++index) {
      const PackedVolume& volume = run->next();
      Stopwatch stopwatch;
      const std::size_t before = allocation_count();
      const Status status = decoder.decode(volume, index, stopwatch);
      ASSERT_EQ(allocation_count(), before) << index;
      ASSERT_EQ(has_prediction(status),
                model == &of_trials ? decoder.label(index).class_index != kNoClass : index > 0);
    }
  }
}

RC_GTEST_PROP(Coupling, RecoversProbabilitiesFromTheirOwnOdds, ()) {
  Eigen::ArrayXd truth(*rc::gen::inRange(2, 9));
  for (double& p : truth) p = *rc::gen::inRange(1, 1000);
  truth /= truth.sum();
  const int count = static_cast<int>(truth.size());
  Eigen::VectorXf decisions(pair_count(count));
  for_each_pair(count, [&](int pair, int a, int b) {
    decisions[pair] = static_cast<float>(std::log(truth[a] / truth[b]) / 3);
  });
  Eigen::ArrayXd coupled(count);
  couple(decisions, 3, coupled);
  RC_ASSERT((coupled - truth).abs().maxCoeff() < 1e-6);
}

TEST(Vote, ATieGoesToTheClassMetFirst) {
  const Eigen::Vector3f cycle(1, -1, 1), last_wins(1, -1, -1);
  EXPECT_EQ(vote(cycle, {1, 0, 2}), 1);
  EXPECT_EQ(vote(last_wins, {1, 0, 2}), 2);
}

TEST(ModelFile, ReadsBackWhole) {
  const std::string bytes = serialise(small_model());
  EXPECT_TRUE(serialise(read_model(scratch_file("model", bytes))) == bytes);
}

RC_GTEST_PROP(ModelFile, AnyFlippedBitOrCutIsRefused, ()) {
  std::string bytes = serialise(small_model());
  const std::size_t at = *rc::gen::oneOf(rc::gen::inRange<std::size_t>(0, 30),
                                         rc::gen::inRange(bytes.size() - 8, bytes.size()),
                                         rc::gen::inRange<std::size_t>(0, bytes.size()));
  if (*rc::gen::arbitrary<bool>()) {
    bytes.resize(at);
  } else {
    bytes[at] = static_cast<char>(bytes[at] ^ (1 << *rc::gen::inRange(0, 8)));
  }
  RC_ASSERT_THROWS_AS(read_model(scratch_file("model", bytes)), InputError);
}

TEST(ModelFile, ARightChecksumDoesNotExcuseWrongContents) {
  Model model = small_model();
  model.readouts[0].voxels.back() = model.reference.volume.grid.voxel_count();
  EXPECT_THAT([&] { read_model(scratch_file("model", serialise(model))); },
              is_refused_with("out of range"));
}

}  // namespace boldloop
