#include <hwy/targets.h>

#include "preprocess/baseline.h"
#include "preprocess/spatial.h"
#include "tests/support.h"

namespace boldloop {

TEST(Baseline, ComparesEachVolumeWithEarlierRestAlone) {
  Settings settings;
  settings.baseline.rest_s = -2 / std::log(0.6);  // A weight of 0.4 at a TR of 2 s.
  Baseline baseline(BaselineKind::kRest, settings, 2, 1, 100);
  const auto change_at = [&](float value, bool is_rest) {
    baseline.compare(Eigen::ArrayXf::Constant(1, value));
    baseline.learn(Eigen::ArrayXf::Constant(1, value), is_rest);
    return baseline.has_change() ? baseline.change()[0] : -1;
  };
  EXPECT_EQ(change_at(500, false), -1);
  EXPECT_EQ(change_at(100, true), -1);
  EXPECT_NEAR(change_at(120, true), 0.2, 1e-6);   // The mean becomes 110.
  EXPECT_NEAR(change_at(165, false), 0.5, 1e-6);  // It stays.
  EXPECT_NEAR(change_at(220, true), 1, 1e-6);     // It becomes 154.
  EXPECT_NEAR(change_at(77, false), -0.5, 1e-6);
}

TEST(Registration, FindsAJumpAndAGainWithEveryInstructionSet) {
  const Volume head = unpacked(Simulation({}).open(0)->next());
  const Motion truth{{3, -2.5, 2}, {-0.05, 0.04, 0.05}};
  Volume moved{head.grid, 1.7F * transformed(head, to_pose(truth, head.grid), 0)};
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    SpatialStages stages(make_reference(pack(head), {}), {}, {0});
    Stopwatch stopwatch;
    EXPECT_EQ(stages.push(moved, stopwatch), Status::kOk);
    // The sum of all six errors.
    EXPECT_LT(framewise_displacement_mm(truth, to_motion(stages.pose(), head.grid)), 0.03)
        << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(SpatialStages, FlagWhatIsNoHeadAndRecover) {
  const Reference& reference = small_model().reference;
  for (const bool motion : {true, false}) {
    Settings settings;
    settings.preprocess.motion = motion;
    SpatialStages stages(reference, settings, reference.brain);
    const auto status_after = [&](auto change) {
      Volume volume = reference.volume;
      change(volume.voxels);
      Stopwatch stopwatch;
      return stages.push(volume, stopwatch);
    };
    std::mt19937 random(1);
    EXPECT_EQ(status_after([](auto& v) { v.setZero(); }), Status::kUnaligned);
    EXPECT_EQ(status_after([](auto& v) { v.setConstant(4095); }), Status::kUnaligned);
    EXPECT_EQ(status_after([&](auto& v) { std::ranges::shuffle(v, random); }), Status::kUnaligned);
    EXPECT_EQ(status_after([&](auto& v) { v[reference.brain[500]] = NAN; }), Status::kBadValues);
    EXPECT_EQ(status_after([](auto& v) { v[0] = NAN; }), Status::kOk);
    EXPECT_LT(stages.pose().translation().norm(), 0.02);
  }
}

}  // namespace boldloop
