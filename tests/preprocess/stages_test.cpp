#include <hwy/targets.h>

#include "preprocess/spatial.h"
#include "tests/support.h"

namespace boldloop {

TEST(Registration, FindsAJumpAndAGainWithEveryInstructionSet) {
  const Volume head = unpacked(Simulation({}).open(0)->next());
  const Motion truth{{3, -2.5, 2}, {-0.05, 0.04, 0.05}};
  const Volume moved{head.grid, 1.7F * transformed(head, to_pose(truth, head.grid), 0)};
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    SpatialStages stages(make_reference(pack(head), {}), SpatialOptions(), 2, {0});
    Stopwatch stopwatch;
    EXPECT_EQ(stages.push(pack(moved), 0, stopwatch), Status::kOk);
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
    SpatialStages stages(reference, SpatialOptions(settings), 2, reference.brain);
    const auto status_after = [&](auto change) {
      Volume volume = reference.volume;
      change(volume.voxels);
      Stopwatch stopwatch;
      return stages.push(pack(volume), 0, stopwatch);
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
