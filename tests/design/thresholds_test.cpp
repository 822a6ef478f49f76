#include "design/thresholds.h"

#include "tests/support.h"

namespace boldloop {

// Worsley et al. 1996, Human Brain Mapping 4: 58, table 3, for a Gaussian field.
TEST(FamilyWiseThreshold, MatchesThePublishedTable) {
  const auto threshold = [](double p, const Eigen::Array4d& resels) {
    return family_wise_threshold(p, 1e7, resels, 1e9);
  };
  const Eigen::Array4d brain(1, 20.43, 107.09, 153.42), shell(2, 0.54, 207.27, 15.88);
  EXPECT_NEAR(threshold(0.10, brain), 4.05, 0.006);
  EXPECT_NEAR(threshold(0.05, brain), 4.23, 0.006);
  EXPECT_NEAR(threshold(0.01, brain), 4.63, 0.006);
  EXPECT_NEAR(threshold(0.05, shell), 4.04, 0.006);
}

TEST(FamilyWiseThreshold, IsBonferronisForRoughNoise) {
  // One-sided p = 0.0005 with 20 degrees of freedom, from any table of t.
  EXPECT_NEAR(family_wise_threshold(0.05, 20, {1, 30, 300, 1000}, 100), 3.850, 0.001);
}

// A box of a by b by c FWHMs has 1, a + b + c, ab + bc + ca and abc resels.
RC_GTEST_PROP(Resels, OfABoxFollowFromItsSides, ()) {
  const Eigen::Array3i size(*rc::gen::inRange(1, 7), *rc::gen::inRange(1, 7),
                            *rc::gen::inRange(1, 7));
  const Grid grid = upright_grid(size, 2);
  const Eigen::Array3d fwhm_voxels(2, 3, 4);
  const Eigen::Array3d side = (size - 1).cast<double>() / fwhm_voxels;
  const Eigen::Array4d expected(
      1, side.sum(), (side[0] * side[1]) + (side[1] * side[2]) + (side[2] * side[0]), side.prod());
  const Eigen::Array3d correlations = Eigen::pow(2.0, -2 / fwhm_voxels.square());
  RC_ASSERT((count_resels(whole_grid(grid), grid, correlations) - expected).isZero(1e-9));
}

TEST(NeighbourCorrelations, RecoverTheSmoothing) {
  const Grid grid = upright_grid({40, 40, 40}, 2);
  std::mt19937 random(1);
  Eigen::MatrixXf residuals(30, grid.voxel_count());
  for (auto volume : residuals.rowwise()) volume = smooth_noise(grid, 6, random).transpose();
  for (const double correlation : neighbour_correlations(residuals, whole_grid(grid), grid))
    EXPECT_NEAR(correlation, std::pow(2, -2.0 / 9), 0.01);  // The FWHM is three voxels.
}

}  // namespace boldloop
