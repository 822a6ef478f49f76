#include "volume/mask.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/statistics.h"

namespace boldloop {
namespace {

// Tissue is at least this bright, relative to its median, even far from the receive coils.
constexpr float kTissueShare = 0.45F;
// Thicker than the scalp and than the tissue that joins the eyes to the brain.
constexpr double kBridgeRadiusMm = 7;
// A slab can cut the brain into pieces. An eye is far smaller than any of them.
constexpr double kSmallestPieceShare = 0.15;

using Flags = Eigen::Array<bool, Eigen::Dynamic, 1>;

Mask to_mask(const Flags& flags) {
  Mask mask;
  for (int i = 0; i < flags.size(); ++i) {
    if (flags[i]) mask.push_back(i);
  }
  return mask;
}

Flags to_flags(const Mask& mask, const Grid& grid) {
  Flags flags = Flags::Zero(grid.voxel_count());
  flags(mask) = true;
  return flags;
}

// Squared distances add over the axes, so the cost grows with the radius and not with its cube.
Flags grow(const Flags& flags, const Grid& grid, double radius_mm) {
  const auto limit_mm2 = static_cast<float>(radius_mm * radius_mm);
  Eigen::ArrayXf distance_mm2 = (!flags).cast<float>() * (limit_mm2 + 1);
  Eigen::Index stride = 1;
  for (int axis = 0; axis < 3; stride *= grid.size[axis++]) {
    const Eigen::Index line = stride * grid.size[axis];
    const Eigen::ArrayXf before = distance_mm2;
    const auto from = Eigen::ArrayXXf::Map(before.data(), line, flags.size() / line);
    auto to = Eigen::ArrayXXf::Map(distance_mm2.data(), line, flags.size() / line);
    const double step_mm = grid.voxel_mm()[axis];
    for (int k = 1; k < grid.size[axis] && k * step_mm <= radius_mm; ++k) {
      const auto step_mm2 = static_cast<float>(k * step_mm * k * step_mm);
      const Eigen::Index rest = line - (k * stride);
      to.topRows(rest) = to.topRows(rest).min(from.bottomRows(rest) + step_mm2);
      to.bottomRows(rest) = to.bottomRows(rest).min(from.topRows(rest) + step_mm2);
    }
  }
  return distance_mm2 <= limit_mm2;
}

// Those pieces, joined by faces, that are at least `share` of the largest in size.
Flags large_pieces(Flags flags, const Grid& grid, double share) {
  std::vector<Mask> pieces;
  std::size_t largest = 0;
  for (int seed = 0; seed < flags.size(); ++seed) {
    if (!std::exchange(flags[seed], false)) continue;
    Mask& piece = pieces.emplace_back(1, seed);
    for (std::size_t next = 0; next < piece.size(); ++next) {
      const Eigen::Array3i voxel = grid.voxel_at(piece[next]);
      for (int side = 0; side < 6; ++side) {
        Eigen::Array3i neighbour = voxel;
        neighbour[side / 2] += side % 2 == 0 ? 1 : -1;
        if (grid.contains(neighbour) && std::exchange(flags[grid.index_of(neighbour)], false)) {
          piece.push_back(grid.index_of(neighbour));
        }
      }
    }
    largest = std::max(largest, piece.size());
  }
  for (const Mask& piece : pieces) {
    if (static_cast<double>(piece.size()) >= share * static_cast<double>(largest)) {
      flags(piece) = true;
    }
  }
  return flags;
}

float tissue_threshold(const Eigen::ArrayXf& voxels) {
  float threshold = kTissueShare * voxels.mean();
  for (int pass = 0; pass < 5; ++pass) {
    std::vector<float> bright;
    std::ranges::copy_if(voxels, std::back_inserter(bright),
                         [&](float v) { return v > threshold; });
    threshold = kTissueShare * quantile(std::move(bright), 0.5);
  }
  return threshold;
}

}  // namespace

Mask brain_mask(const Volume& volume) {
  const Grid& grid = volume.grid;
  const Eigen::ArrayXf voxels = volume.voxels.isFinite().select(volume.voxels.max(0), 0);
  const Flags tissue = voxels > tissue_threshold(voxels);
  const Flags core = !grow(!tissue, grid, kBridgeRadiusMm);
  if (!core.any()) return to_mask(tissue);  // Too small to have anything attached.
  const Flags pieces = large_pieces(core, grid, kSmallestPieceShare);
  // One voxel further than the erosion went, for the crests of the gyri.
  const double reach_mm = kBridgeRadiusMm + grid.voxel_mm().minCoeff();
  const Flags brain =
      large_pieces(grow(pieces, grid, reach_mm) && tissue, grid, kSmallestPieceShare);
  const Flags outside = large_pieces(!brain, grid, kSmallestPieceShare);  // Fills holes.
  return to_mask(!outside && voxels > 0);
}

Mask mask_on_grid(const Volume& image, const Grid& grid) {
  const Eigen::Affine3d map = voxel_map(grid, image.grid);
  Mask mask;
  for (int i = 0; i < grid.voxel_count(); ++i) {
    const Eigen::Array3i voxel = nearest_voxel(map, grid.voxel_at(i));
    if (image.grid.contains(voxel) && std::abs(image.voxels[image.grid.index_of(voxel)]) > 0) {
      mask.push_back(i);
    }
  }
  return mask;
}

Mask dilate(const Mask& mask, const Grid& grid, double radius_mm) {
  return to_mask(grow(to_flags(mask, grid), grid, radius_mm));
}

Volume mask_image(const Mask& mask, const Grid& grid) {
  return {grid, to_flags(mask, grid).cast<float>()};
}

}  // namespace boldloop
