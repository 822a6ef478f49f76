#include <hwy/targets.h>

#include "preprocess/motion.h"
#include "preprocess/resampler.h"
#include "tests/support.h"

namespace boldloop {
namespace {

Volume random_volume() {
  const auto size = [](int most) { return *rc::gen::resize(100, rc::gen::inRange(1, most)); };
  const Grid grid = upright_grid({size(70), size(24), size(12)}, 3);
  std::mt19937 random(*rc::gen::arbitrary<unsigned>());
  return {grid, white_noise(grid.voxel_count(), random)};
}

// Makes Highway dispatch to one instruction set, chosen at random, while it lives.
struct AnyInstructionSet {
  AnyInstructionSet() {
    hwy::SetSupportedTargetsForTest(*rc::gen::elementOf(hwy::SupportedAndGeneratedTargets()));
  }
  ~AnyInstructionSet() { hwy::SetSupportedTargetsForTest(0); }
};

}  // namespace

RC_GTEST_PROP(Spline, PassesThroughEveryVoxel, ()) {
  const AnyInstructionSet instructions;
  const Volume volume = random_volume();
  // Far enough from the identity to be interpolated, and too near to change a value.
  const Eigen::Isometry3d nudge(Eigen::Translation3d(1e-4, 0, 0));
  RC_ASSERT((transformed(volume, nudge, 0) - volume.voxels).abs().maxCoeff() < 2e-3F);
}

RC_GTEST_PROP(Resampler, GivesAFewVoxelsWhatItGivesAll, ()) {
  const Volume volume = random_volume();
  const double fwhm_mm = *rc::gen::element(0.0, 5.0, 14.0);
  std::mt19937 random(*rc::gen::arbitrary<unsigned>());
  const Eigen::Isometry3d pose = to_pose(
      {4 * white_noise(3, random).cast<double>(), 0.1 * white_noise(3, random).cast<double>()},
      volume.grid);
  const Eigen::ArrayXf whole = transformed(volume, pose.inverse(), fwhm_mm);

  const AnyInstructionSet instructions;
  const Mask voxel{static_cast<int>(random() % volume.grid.voxel_count())};
  PaddedVolume padded;
  padded.assign(volume);
  Resampler resampler(volume.grid, voxel, fwhm_mm);
  Stopwatch stopwatch;
  resampler.resample(padded, volume.grid, voxel_map(volume.grid, volume.grid, pose), stopwatch);
  RC_ASSERT(std::abs(resampler.values()[0] - whole[voxel[0]]) < 1e-3F);
}

}  // namespace boldloop
