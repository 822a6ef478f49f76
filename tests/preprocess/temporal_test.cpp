#include "preprocess/temporal.h"

#include "tests/support.h"

namespace boldloop {
namespace {

Measurement measured(const Eigen::ArrayXf& values, double global, Status status = Status::kOk) {
  Measurement measurement{status, values, Signals::Values::Zero(Signals::kGlobal + 1)};
  measurement.signals[Signals::kGlobal] = global;
  return measurement;
}

}  // namespace

TEST(Baseline, ComparesEachVolumeWithEarlierSoundRestAlone) {
  Settings settings;
  settings.baseline.rest_s = -2 / std::log(0.6);  // A weight of 0.4 at a TR of 2 s.
  TemporalStages stages({settings, BaselineKind::kRest}, {}, 2, 1);
  const auto change_at = [&](float value, bool is_rest, Status status = Status::kOk) {
    const bool has_change =
        stages.push(measured(Eigen::ArrayXf::Constant(1, value), 100, status), is_rest);
    return has_change ? stages.change()[0] : -1;
  };
  EXPECT_EQ(change_at(500, false), -1);
  EXPECT_EQ(change_at(100, true), -1);
  EXPECT_NEAR(change_at(120, true), 0.2, 1e-6);   // The mean becomes 110.
  EXPECT_NEAR(change_at(165, false), 0.5, 1e-6);  // It stays.
  EXPECT_NEAR(change_at(330, true, Status::kArtifact), 2, 1e-6);
  EXPECT_NEAR(change_at(220, true), 1, 1e-6);  // It becomes 154.
  EXPECT_NEAR(change_at(77, false), -0.5, 1e-6);
}

RC_GTEST_PROP(TemporalStages, IgnoreTheUnitOfIntensity, ()) {
  const float unit = *rc::gen::element(1e-3F, 0.5F, 40.0F);
  const auto kind = *rc::gen::element(BaselineKind::kRest, BaselineKind::kRunning);
  const auto seed = *rc::gen::arbitrary<unsigned>();
  const auto last_change = [&](float scale) {
    std::mt19937 random(seed);
    TemporalStages stages({{}, kind}, {}, 2, 8);
    for (int i = 0; i < 30; ++i) {
      const Eigen::ArrayXf values =
          scale * (Eigen::ArrayXf::LinSpaced(8, 20, 1000) + white_noise(8, random));
      stages.push(measured(values, values.mean()), i % 10 < 5);
    }
    return stages.change();
  };
  RC_ASSERT((last_change(1) - last_change(unit)).abs().maxCoeff() < 1e-5F);
}

TEST(Despiker, SquashesASpikeAndLetsAResponseThrough) {
  std::mt19937 random(1);
  Despiker despiker(1000);
  const auto mean_after = [&](float level) {
    Eigen::ArrayXf change = level + white_noise(1000, random);
    despiker.clean(change, true);
    return change.mean();
  };
  for (int i = 0; i < 100; ++i) mean_after(0);
  EXPECT_LT((despiker.removed() != 0).count(), 20);
  EXPECT_NEAR(mean_after(20), 4.4, 0.3);  // Four deviations beyond the last value or the baseline.
  EXPECT_NEAR(mean_after(20), 20, 0.2);
  EXPECT_NEAR(mean_after(0), 0, 0.2);
}

}  // namespace boldloop
