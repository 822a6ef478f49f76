#pragma once

#include <array>
#include <cstdint>

#include "volume/grid.h"

namespace boldloop {

enum class Band : std::uint8_t { kNone, kBrighter, kDarker };

// Finds planes of voxels, along any axis, whose tissue has changed as one while other planes have
// not. Neither a response nor the scanner's gain does that, and a movement darkens about as much as
// it brightens.
class BandFinder {
 public:
  // Volumes are given by their values at `voxels`, which may repeat. A smaller change than `share`
  // is none.
  BandFinder(const Grid& grid, std::vector<int> voxels, float share);

  // Leaves out from now on the points that `map` takes to the edge of a volume of `size`, or past
  // it.
  void narrow_view(const Eigen::Affine3d& map, const Eigen::Array3i& size);

  // Allocates nothing.
  Band compare(const Eigen::Ref<const Eigen::ArrayXf>& before,
               const Eigen::Ref<const Eigen::ArrayXf>& now);

 private:
  // For each plane, its points of tissue, by how many the brighter outnumber the darker, and how
  // many have changed grossly.
  struct Planes {
    Eigen::ArrayXi tissue, surplus, gross;

    [[nodiscard]] Band band() const;
  };

  Grid grid_;
  std::vector<int> voxels_;
  float gain_;
  std::vector<bool> is_in_view_;
  std::array<Planes, 3> axes_;
};

}  // namespace boldloop
