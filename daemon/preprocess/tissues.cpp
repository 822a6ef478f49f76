#include "preprocess/tissues.h"

#include <algorithm>

namespace boldloop {
namespace {

// Enough to bring the mean's noise to a thirtieth of a voxel's.
constexpr std::size_t kMaxTissuePoints = 1000;

Points spread_over(const Mask& mask, const Grid& grid) {
  Mask chosen(std::min(mask.size(), kMaxTissuePoints));
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = mask[i * mask.size() / chosen.size()];
  return {grid, chosen};
}

}  // namespace

TissueMeans::TissueMeans(const Reference& reference)
    : points_{spread_over(reference.brain, reference.volume.grid)},
      samples_(kMaxTissuePoints + kVectorSlack),
      means_(1 + reference.tissues.size()) {
  for (const Mask& tissue : reference.tissues)
    points_.push_back(spread_over(tissue, reference.volume.grid));
}

void TissueMeans::measure(const PaddedVolume& volume, const Eigen::Affine3d& map) {
  for (int i = 0; const Points& points : points_) {
    sample_spline(volume, map, points, samples_.data());
    means_[i++] = samples_.head(points.count()).cast<double>().mean();
  }
}

}  // namespace boldloop
