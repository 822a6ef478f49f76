#include "volume/mask.h"

#include "tests/support.h"

namespace boldloop {

TEST(BrainMask, KeepsTheBrainAndLeavesEyesAndScalp) {
  const Volume head = unpacked(Simulation({}).open(0)->next());
  const Volume mask = mask_image(brain_mask(head), head.grid);
  const auto at = [&](const Volume& volume, const Eigen::Array3i& mm) {
    return volume.voxels[head.grid.index_of(nearest_voxel(head.grid.to_world.inverse(), mm))];
  };
  for (const Eigen::Array3i& bright : {Eigen::Array3i(32, 72, -34), {-32, 72, -34}, {75, -8, 2}}) {
    EXPECT_GT(at(head, bright), 250);
    EXPECT_EQ(at(mask, bright), 0);
  }
  for (const Eigen::Array3i& brain :
       {Eigen::Array3i(0, 0, 0), {30, -52, -14}, {0, -45, -42}, {0, 58, 2}}) {
    EXPECT_EQ(at(mask, brain), 1);
  }
}

TEST(Dilate, ReachesBySpaceAndNotByIndex) {
  const Grid grid{{9, 9, 9}, Eigen::Affine3d(Eigen::Scaling(1.0, 1.0, 3.0))};
  // Thirteen lattice points lie within 2 of the origin in a plane, and the next slice is at 3.
  EXPECT_EQ(dilate({grid.index_of({4, 4, 4})}, grid, 2).size(), 13);
  EXPECT_EQ(dilate({grid.index_of({8, 0, 4})}, grid, 2).size(), 6);
}

}  // namespace boldloop
