#include "preprocess/bands.h"

#include <algorithm>

namespace boldloop {

BandFinder::BandFinder(const Grid& grid, std::vector<int> voxels, float share)
    : grid_(grid), voxels_(std::move(voxels)), gain_(1 + share), is_in_view_(voxels_.size(), true) {
  for (int axis = 0; Planes& planes : axes_)
    planes.tissue = planes.surplus = planes.gross = Eigen::ArrayXi::Zero(grid.size[axis++]);
  narrow_view(Eigen::Affine3d::Identity(), grid.size);
}

// When the head moves, unexcited tissue enters the outermost slices, and they change as one.
void BandFinder::narrow_view(const Eigen::Affine3d& map, const Eigen::Array3i& size) {
  constexpr double kInsetVoxels = 1.5;
  const Eigen::Array3d last = size.cast<double>() - 1 - kInsetVoxels;
  for (std::size_t i = 0; i < voxels_.size(); ++i) {
    const Eigen::Array3d at = map * grid_.voxel_at(voxels_[i]).cast<double>().matrix();
    if ((at < kInsetVoxels || at > last).any()) is_in_view_[i] = false;
  }
}

Band BandFinder::Planes::band() const {
  // A plane that only grazes the head changes as one with any movement.
  const int fewest = tissue.maxCoeff() / 4;
  const auto tissue_in = [&](const auto& are_chosen) {
    return (are_chosen && tissue > fewest).select(tissue, 0).sum();
  };
  const int brighter = tissue_in(5 * surplus > 3 * tissue);
  const int darker = tissue_in(5 * surplus < -3 * tissue);
  const auto are_unchanged = 4 * surplus.abs() < tissue;
  const int unchanged = tissue_in(are_unchanged);
  // Edges that have shifted in the other planes show a movement.
  if (30 * (are_unchanged && tissue > fewest).select(gross, 0).sum() > unchanged)
    return Band::kNone;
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
    planes.gross.setZero();
  }
  constexpr float kGrossShare = 0.75F;
  const float faint = 0.75F * before.max(now).mean();
  for (int i = 0; i < now.size(); ++i) {
    const auto [low, high] = std::minmax({before[i], now[i]});
    if (!is_in_view_[i] || high <= faint) continue;
    const int sign =
        static_cast<int>(now[i] > gain_ * before[i]) - static_cast<int>(before[i] > gain_ * now[i]);
    const Eigen::Array3i voxel = grid_.voxel_at(voxels_[i]);
    for (int axis = 0; Planes& planes : axes_) {
      ++planes.tissue[voxel[axis]];
      planes.gross[voxel[axis]] += static_cast<int>(low < kGrossShare * high);
      planes.surplus[voxel[axis++]] += sign;
    }
  }
  for (const Planes& planes : axes_) {
    if (const Band band = planes.band(); band != Band::kNone) return band;
  }
  return Band::kNone;
}

}  // namespace boldloop
