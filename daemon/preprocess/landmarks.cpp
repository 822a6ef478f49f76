#include "preprocess/landmarks.h"

#include <algorithm>
#include <numeric>

#include "volume/mask.h"

namespace boldloop {
namespace {

// One landmark is kept from each group of neighbouring candidates, which spreads them evenly.
constexpr int kCandidatesPerLandmark = 8;

// Points between voxels, so that interpolation errs alike at every pose and favours none. The
// offsets are Roberts' low-discrepancy sequence, the same on every machine.
Points scatter_candidates(const Reference& reference, int count) {
  const Grid& grid = reference.volume.grid;
  const Mask region = dilate(reference.brain, grid, 1.01 * grid.voxel_mm().maxCoeff());
  const Eigen::Array3d stride(0.8191725133961645, 0.6710436067037893, 0.5497004779019703);
  const Eigen::Array3d last = (grid.size - 1).cast<double>();
  const Eigen::Array3d inset = (last / 2).min(kTrustedInsetVoxels);
  Points points(count);
  for (int i = 0; i < count; ++i) {
    const int voxel = region[static_cast<std::size_t>(i) * region.size() / count];
    const Eigen::Array3d turns = stride * i;
    const Eigen::Array3d at = grid.voxel_at(voxel).cast<double>() + turns - turns.floor() - 0.5;
    points[i] = at.max(inset).min(last - inset).cast<float>();
  }
  return points;
}

}  // namespace

Landmarks choose_landmarks(const Reference& reference, const PaddedVolume& image, int count) {
  const Grid& grid = reference.volume.grid;
  count = std::min(count, 4 * static_cast<int>(reference.brain.size()));
  const Points candidates = scatter_candidates(reference, count * kCandidatesPerLandmark);
  const auto sample = [&](const Eigen::Vector3d& shift_voxels) {
    Eigen::VectorXf values(candidates.capacity());
    sample_spline(image, Eigen::Affine3d(Eigen::Translation3d(shift_voxels)), candidates,
                  values.data());
    return values;
  };
  const Eigen::VectorXf values = sample(Eigen::Vector3d::Zero());
  Eigen::Matrix3Xf gradients = Eigen::Matrix3Xf::Zero(3, candidates.capacity());
  for (int axis = 0; axis < 3; ++axis) {
    if (grid.size[axis] < kMinRegisteredVoxels) continue;
    constexpr float kStepVoxels = 0.1F;
    const Eigen::Vector3d step = kStepVoxels * Eigen::Vector3d::Unit(axis);
    gradients.row(axis) = (sample(step) - sample(-step)) / (2 * kStepVoxels);
  }
  const Eigen::Matrix3f to_per_mm = grid.to_world.linear().inverse().transpose().cast<float>();
  gradients = to_per_mm.lazyProduct(gradients).eval();

  Landmarks landmarks{Points(count), {}};
  landmarks.terms.setZero(landmarks.points.capacity(), Eigen::NoChange);
  for (int i = 0; i < count; ++i) {
    const int first = i * kCandidatesPerLandmark;
    int best = 0;
    gradients.middleCols<kCandidatesPerLandmark>(first).colwise().squaredNorm().maxCoeff(&best);
    best += first;
    landmarks.points[i] = candidates[best];
    const Eigen::Vector3d voxel = candidates[best].cast<double>();
    const Eigen::Vector3d arm = (grid.to_world * voxel - grid.centre_mm()) / kHeadRadiusMm;
    landmarks.terms.row(i).head<3>() = gradients.col(best);
    landmarks.terms.row(i).segment<3>(3) = arm.cast<float>().cross(gradients.col(best));
    landmarks.terms(i, Landmarks::kValue) = values[best];
  }
  return landmarks;
}

}  // namespace boldloop
