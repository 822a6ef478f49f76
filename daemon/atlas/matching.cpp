#include "atlas/matching.h"

#include <nlopt.h>

#include <memory>

#include "base/statistics.h"
#include "preprocess/motion.h"
#include "volume/filter.h"
#include "volume/spline.h"

namespace boldloop {
namespace {

// A shift, a rotation, three stretches and three shears, each in mm at the head's radius.
using Parameters = Eigen::Vector<double, 12>;

constexpr int kBins = 32;

Mask thinned(const Mask& voxels, std::ptrdiff_t count) {
  count = std::min(count, std::ssize(voxels));
  Mask kept(count);
  for (std::ptrdiff_t i = 0; i < count; ++i) kept[i] = voxels[i * std::ssize(voxels) / count];
  return kept;
}

// To `fwhm_mm` in all, counting the blur of its own voxels.
PaddedVolume blurred(const Volume& volume, double fwhm_mm) {
  PaddedVolume padded, result;
  padded.assign(volume);
  Filter filter(volume.grid.size);
  const double added_mm2 = std::pow(fwhm_mm, 2) - volume.grid.voxel_mm().square().minCoeff();
  filter.design(sigma_voxels(volume.grid, std::sqrt(std::max(added_mm2, 0.0))),
                Filter::Output::kVoxels);
  filter.apply(padded, {}, result);
  return result;
}

// The intensity of the top bin.
float brightness(const Volume& volume) {
  const float mean = volume.voxels.isFinite().select(volume.voxels, 0).mean();
  std::vector<float> tissue;
  std::ranges::copy_if(volume.voxels, std::back_inserter(tissue),
                       [&](float v) { return v > mean; });
  return std::max(quantile(std::move(tissue), 0.99), 1e-20F);
}

double entropy(const Eigen::ArrayXXd& shares) { return -(shares * shares.max(1e-30).log()).sum(); }

// The two images at one blur.
class Match {
 public:
  Match(const Volume& fixed, const Mask& voxels, const Volume& moving, double fwhm_mm)
      : fixed_grid_(fixed.grid),
        moving_grid_(moving.grid),
        points_(fixed.grid, voxels),
        moving_(blurred(moving, fwhm_mm)),
        moving_top_(brightness(moving)),
        samples_(points_.capacity()) {
    sample_spline(blurred(fixed, fwhm_mm), Eigen::Affine3d::Identity(), points_, samples_.data());
    fixed_bins_ = in_bins(brightness(fixed)).round().cast<int>();
    for (const int index : voxels)
      centre_mm_ += fixed.grid.to_world * fixed.grid.voxel_at(index).cast<double>().matrix();
    centre_mm_ /= static_cast<double>(voxels.size());
  }

  struct Fit {
    Eigen::Affine3d start;
    Parameters parameters = Parameters::Zero();
    double cost = 0;
  };

  [[nodiscard]] Eigen::Affine3d transform(const Fit& fit) const {
    const Parameters p = fit.parameters / kHeadRadiusMm;
    Eigen::Matrix3d strain;
    strain << 1 + p[6], p[9], p[10], p[9], 1 + p[7], p[11], p[10], p[11], 1 + p[8];
    const Eigen::Vector3d turn_rad = p.segment<3>(3);
    return fit.start * Eigen::Translation3d(centre_mm_ + fit.parameters.head<3>()) *
           Eigen::AngleAxisd(turn_rad.norm(), turn_rad.normalized()) * Eigen::Affine3d(strain) *
           Eigen::Translation3d(-centre_mm_);
  }

  Fit improve(const Fit& from, Freedom freedom, double step_mm) {
    constexpr int kMaxEvaluations = 1000;
    fit_ = from;
    const std::unique_ptr<nlopt_opt_s, void (*)(nlopt_opt)> optimiser(
        nlopt_create(NLOPT_LN_BOBYQA, freedom == Freedom::kRigid ? 6 : 12), nlopt_destroy);
    const auto objective = [](unsigned count, const double* values, double*, void* self) {
      auto& match = *static_cast<Match*>(self);
      std::copy_n(values, count, match.fit_.parameters.data());
      return match.cost();
    };
    nlopt_set_min_objective(optimiser.get(), objective, this);
    nlopt_set_initial_step1(optimiser.get(), step_mm);
    nlopt_set_xtol_abs1(optimiser.get(), step_mm / 100);
    nlopt_set_maxeval(optimiser.get(), kMaxEvaluations);
    Fit best = from;
    nlopt_optimize(optimiser.get(), best.parameters.data(), &best.cost);
    return best;
  }

 private:
  [[nodiscard]] Eigen::ArrayXf in_bins(float top) const {
    return (samples_.head(points_.count()) / top).max(0).min(0.999F) * (kBins - 1);
  }

  double cost() {
    sample_spline(moving_, moving_grid_.to_world.inverse() * transform(fit_) * fixed_grid_.to_world,
                  points_, samples_.data());
    // A sample is shared between two bins, which keeps the cost smooth.
    Eigen::ArrayXXd joint = Eigen::ArrayXXd::Zero(kBins, kBins);
    for (int i = 0; const float place : in_bins(moving_top_)) {
      const auto bin = static_cast<int>(place);
      const float upper = place - static_cast<float>(bin);
      joint(bin, fixed_bins_[i]) += 1 - upper;
      joint(bin + 1, fixed_bins_[i++]) += upper;
    }
    joint /= points_.count();
    // Brains differ by about a tenth in size, and less by shear. This holds what the images do not.
    constexpr double kPriorWeight = 1e-3, kStretch = 0.1, kShear = 0.04;
    const Parameters p = fit_.parameters / kHeadRadiusMm;
    const double prior =
        (p.segment<3>(6) / kStretch).squaredNorm() + (p.tail<3>() / kShear).squaredNorm();
    return (kPriorWeight * prior) -
           ((entropy(joint.rowwise().sum()) + entropy(joint.colwise().sum())) /
            std::max(entropy(joint), 1e-9));
  }

  Grid fixed_grid_, moving_grid_;
  Points points_;
  PaddedVolume moving_;
  float moving_top_;
  Eigen::ArrayXf samples_;
  Eigen::ArrayXi fixed_bins_;
  Eigen::Vector3d centre_mm_ = Eigen::Vector3d::Zero();
  Fit fit_{Eigen::Affine3d::Identity()};
};

}  // namespace

Eigen::Affine3d match_images(const Volume& fixed, const Mask& voxels, const Volume& moving,
                             const std::vector<Eigen::Affine3d>& starts, Freedom freedom) {
  Match coarse(fixed, thinned(voxels, 8000), moving, 8);
  Match::Fit best{starts.front()};
  for (const Eigen::Affine3d& start : starts) {
    const Match::Fit fit = coarse.improve({start}, freedom, 5);
    if (fit.cost < best.cost) best = fit;
  }
  Match fine(fixed, thinned(voxels, 40'000), moving, 3);
  // The second pass has long steps again, for the shallow valleys that the first stops in.
  return fine.transform(fine.improve(fine.improve(best, freedom, 2), freedom, 1));
}

}  // namespace boldloop
