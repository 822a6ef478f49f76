#include "decode/decoder.h"

#include "decode/model_file.h"
#include "decode/probability.h"
#include "tests/support.h"

namespace boldloop {

TEST(Decoder, AllocatesNothingForAVolume) {
  const Model rbf = train_small_model(with(
      {}, {{"svm.kernel", "rbf"}, {"features.pca_variance", "0.9"}, {"nuisance.drift", "true"}}));
  for (const Model* model : {&small_model(), &rbf}) {
    const std::size_t at_start = allocation_count();
    Decoder decoder(*model, model->settings, small_simulation().events(3));
    ASSERT_GT(allocation_count(), at_start);
    const auto run = small_simulation().open(3);
    for (int index = 0; index < run->info.volume_count; ++index) {
      const PackedVolume& volume = run->next();
      Stopwatch stopwatch;
      const std::size_t before = allocation_count();
      const Status status = decoder.decode(volume, index, stopwatch);
      ASSERT_EQ(allocation_count(), before) << index;
      ASSERT_EQ(has_prediction(status), index > 0);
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
  model.decoders[0].voxels.back() = model.reference.volume.grid.voxel_count();
  EXPECT_THAT([&] { read_model(scratch_file("model", serialise(model))); },
              is_refused_with("out of range"));
}

}  // namespace boldloop
