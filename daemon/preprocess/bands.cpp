#include "preprocess/bands.h"

#include <algorithm>

namespace boldloop {

BandFinder::BandFinder(const Grid& grid, std::vector<int> voxels, float share)
    : grid_(grid), voxels_(std::move(voxels)), gain_(1 + share) {
  for (int axis = 0; Planes & planes : axes_)
    planes.tissue = planes.surplus = Eigen::ArrayXi::Zero(grid.size[axis++]);
}

Band BandFinder::Planes::band() const {
  // A plane that only grazes the head changes as one with any movement.
  const int fewest = tissue.maxCoeff() / 4;
  const auto tissue_in = [&](const auto& are_chosen) {
    return (are_chosen && tissue > fewest).select(tissue, 0).sum();
  };
  const int brighter = tissue_in(5 * surplus > 3 * tissue);
  const int darker = tissue_in(5 * surplus < -3 * tissue);
  const int unchanged = tissue_in(4 * surplus.abs() < tissue);
  const auto [less, more] = std::minmax(brighter, darker);
  if (50 * more <= tissue.sum() || more <= 5 * less || 10 * unchanged < tissue.sum())
    return Band::kNone;
  return brighter > darker ? Band::kBrighter : Band::kDarker;
}

Band BandFinder::compare(const Eigen::Ref<const Eigen::ArrayXf>& before,
                         const Eigen::Ref<const Eigen::ArrayXf>& now) {
  for (Planes& planes : axes_) {
    planes.tissue.setZero();
    planes.surplus.setZero();
  }
  const float faint = 0.75F * before.max(now).mean();
  for (int i = 0; i < now.size(); ++i) {
    if (std::max(before[i], now[i]) <= faint) continue;
    const int sign =
        static_cast<int>(now[i] > gain_ * before[i]) - static_cast<int>(before[i] > gain_ * now[i]);
    const Eigen::Array3i voxel = grid_.voxel_at(voxels_[i]);
    for (int axis = 0; Planes & planes : axes_) {
      ++planes.tissue[voxel[axis]];
      planes.surplus[voxel[axis++]] += sign;
    }
  }
  for (const Planes& planes : axes_) {
    if (const Band band = planes.band(); band != Band::kNone) return band;
  }
  return Band::kNone;
}

}  // namespace boldloop
