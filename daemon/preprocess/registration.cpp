#include "preprocess/registration.h"

#include <Eigen/Cholesky>
#include <array>
#include <mutex>

namespace boldloop {
namespace {

struct LevelPlan {
  double fwhm_mm;
  int landmark_count;
};
constexpr std::array<LevelPlan, 3> kLevelPlans{{{20, 1000}, {8, 1500}, {0, 6000}}};

constexpr int kMaxSteps = 20;
// Steps shrink several times over, so what is left after one this small is negligible.
constexpr double kSettledMm = 0.02;
// A blurred level has only to bring the next one within reach.
constexpr double kSettledShareOfBlur = 0.02;
// The sharp level cannot follow a jump whose first step is this long.
constexpr double kJumpVoxels = 0.8;
// A residual that has grown by this factor may be that of a false minimum.
constexpr double kSuspectGrowth = 1.5;
// One head differs from itself by a few per cent.
constexpr double kMaxMismatch = 0.2;
// Without motion correction, a head that is further off has other tissue in every voxel.
constexpr double kMaxLeftInMm = 15;
constexpr double kMinShareInView = 0.1;
// Keeps still those movements that the image does not show, as through a single slice.
constexpr double kDamping = 1e-4;

}  // namespace

struct LandmarkCache {
  std::mutex mutex;
  // What they were chosen on, since a copy of the reference may have been changed.
  Volume volume;
  Mask brain;
  std::shared_ptr<const std::vector<Registration::Level>> levels;
};

std::shared_ptr<LandmarkCache> make_landmark_cache() { return std::make_shared<LandmarkCache>(); }

Registration::Registration(const Reference& reference, bool moves)
    : grid_(reference.volume.grid),
      moves_(moves),
      filter_(grid_.size),
      levels_(levels_for(reference)),
      samples_(levels_->back().landmarks.points.capacity()) {
  blurred_.resize(grid_.size);
}

std::shared_ptr<const std::vector<Registration::Level>> Registration::levels_for(
    const Reference& reference) {
  LandmarkCache& cache = *reference.landmarks;
  const std::scoped_lock lock(cache.mutex);
  if (cache.levels && cache.brain == reference.brain &&
      (cache.volume.grid.size == grid_.size).all() &&
      cache.volume.grid.to_world.matrix() == grid_.to_world.matrix() &&
      (cache.volume.voxels == reference.volume.voxels).all())
    return cache.levels;
  PaddedVolume image;
  image.assign(reference.volume);
  std::vector<Level> chosen;
  for (const LevelPlan& plan : kLevelPlans) {
    blur(image, grid_, plan.fwhm_mm);
    chosen.push_back({plan.fwhm_mm, choose_landmarks(reference, blurred_, plan.landmark_count)});
  }
  cache.volume = reference.volume;
  cache.brain = reference.brain;
  return cache.levels = std::make_shared<const std::vector<Level>>(std::move(chosen));
}

std::vector<int> Registration::sample_voxels() const {
  const Points& points = levels_->back().landmarks.points;
  std::vector<int> voxels(points.count());
  for (int i = 0; i < points.count(); ++i)
    voxels[i] = grid_.index_of(points[i].transpose().round().cast<int>());
  return voxels;
}

void Registration::blur(const PaddedVolume& volume, const Grid& grid, double fwhm_mm) {
  // Across a thin slab, a wide blur would leave only the mirrored edge.
  const Eigen::Array3d widest = (grid.size.cast<double>() - 4).max(0) / 12;
  filter_.design(sigma_voxels(grid, fwhm_mm).min(widest), Filter::Output::kVoxels);
  filter_.apply(volume, {}, blurred_);
}

void Registration::step(const Landmarks& landmarks, const PaddedVolume& image, const Grid& grid,
                        Fit& fit) {
  constexpr int kValue = Landmarks::kValue, kResidual = Moments::kResidual;
  const Eigen::Affine3d map = voxel_map(grid_, grid, fit.pose);
  const int count = landmarks.points.count();
  sample_spline(image, map, landmarks.points, samples_.data());
  // Only a scale for the sums, so that any intensity unit is as good as any other.
  const float scale = samples_.head(count).sum() / landmarks.terms.col(kValue).sum();
  const auto [products, weight] = sum_moments(landmarks, samples_.data(), scale, map, grid.size);

  // Fitting the gain is the same as taking the reference's own intensity out of every column.
  const double energy = products(kValue, kValue);
  const decltype(Moments::products) centred =
      products - products.col(kValue) * products.row(kValue) / energy;
  const double gain = 1 + (products(kValue, kResidual) / energy);
  Eigen::Matrix<double, 6, 6> hessian = centred.topLeftCorner<6, 6>();
  hessian.diagonal().array() += kDamping * hessian.trace() / 6;
  const Eigen::Vector<double, 6> step_mm =
      hessian.ldlt().solve(centred.col(kResidual).head<6>()) / gain;

  const bool is_usable =
      scale > 0 && gain > 0 && weight >= kMinShareInView * count && step_mm.allFinite();
  fit.mismatch = is_usable ? std::sqrt(std::abs(centred(kResidual, kResidual)) / energy) / gain : 1;
  fit.step_mm = is_usable ? step_mm.norm() : 0;
  if (fit.step_mm == 0) return;
  const Eigen::Vector3d turn_rad = step_mm.tail<3>() / kHeadRadiusMm;
  const Eigen::Translation3d centre(grid_.centre_mm());
  const Eigen::Isometry3d movement = Eigen::Translation3d(step_mm.head<3>()) * centre *
                                     Eigen::AngleAxisd(turn_rad.norm(), turn_rad.normalized()) *
                                     centre.inverse();
  fit.pose = fit.pose * movement.inverse();
}

void Registration::converge(const Level& level, const PaddedVolume& volume, const Grid& grid,
                            Fit& fit) {
  if (level.fwhm_mm > 0) blur(volume, grid, level.fwhm_mm);
  const PaddedVolume& image = level.fwhm_mm > 0 ? blurred_ : volume;
  const double settled_mm = std::max(kSettledMm, kSettledShareOfBlur * level.fwhm_mm);
  for (int i = 0; i < kMaxSteps; ++i) {
    step(level.landmarks, image, grid, fit);
    if (fit.step_mm < settled_mm) return;
  }
}

Registration::Fit Registration::search(const PaddedVolume& volume, const Grid& grid,
                                       const Eigen::Isometry3d& start) {
  Fit fit{start};
  for (const Level& level : *levels_) converge(level, volume, grid, fit);
  return fit;
}

bool Registration::align(const PaddedVolume& volume, const Grid& grid) {
  const auto matches = [](const Fit& fit) { return fit.mismatch <= kMaxMismatch; };
  Fit fit{pose_};
  step(levels_->back().landmarks, volume, grid, fit);
  if (!moves_) {
    mismatch_ = fit.mismatch;
    if (matches(fit)) return true;
    fit = search(volume, grid, pose_);
    return matches(fit) && framewise_displacement_mm({}, to_motion(fit.pose, grid_)) < kMaxLeftInMm;
  }

  const bool has_jumped = fit.step_mm > kJumpVoxels * grid.voxel_mm().minCoeff();
  if (!has_jumped && fit.step_mm >= kSettledMm) converge(levels_->back(), volume, grid, fit);
  if (fit.step_mm >= kSettledMm || !(fit.mismatch <= kSuspectGrowth * mismatch_)) {
    fit = search(volume, grid, pose_);
  }
  // The last pose may itself be what is wrong, and so may the position in the header.
  if (!matches(fit)) fit = search(volume, grid, Eigen::Isometry3d::Identity());
  const Eigen::Translation3d to_centre(grid.centre_mm() - grid_.centre_mm());
  if (!matches(fit) && !to_centre.vector().isZero(1))
    fit = search(volume, grid, Eigen::Isometry3d(to_centre));
  if (!matches(fit)) return false;
  pose_ = fit.pose;
  mismatch_ = fit.mismatch;
  return true;
}

}  // namespace boldloop
