#include "preprocess/nuisance.h"

#include <algorithm>

namespace boldloop {

NuisanceRegression::NuisanceRegression(const Settings::Nuisance& options, Eigen::Index voxel_count,
                                       Eigen::Index signal_count, double prior_volumes)
    : has_global_(options.global), prior_volumes_(prior_volumes), fitted_(voxel_count) {
  constexpr double kTimeSeconds = 60, kMotionMm = 0.1, kIntensityShare = 0.003;
  if (options.drift) regressors_.push_back({Signals::kTime, kTimeSeconds});
  for (int i = 0; i < 6 && options.motion; ++i)
    regressors_.push_back({Signals::kMotion + i, kMotionMm});
  for (int i = Signals::kGlobal + (has_global_ ? 0 : 1); i < signal_count; ++i)
    regressors_.push_back({i, kIntensityShare});
  products_.resize(voxel_count, std::ssize(regressors_));
  forget();
}

void NuisanceRegression::forget() {
  products_.setZero();
  gram_ = prior_volumes_ * Square::Identity(products_.cols(), products_.cols());
}

void NuisanceRegression::clean(Eigen::ArrayXf& change, Signals::Values signal_changes,
                               bool learns) {
  if (regressors_.empty()) return;
  if (has_global_) {
    const auto global = static_cast<float>(signal_changes[Signals::kGlobal]);
    change = (change - global) / std::max(1 + global, 0.1F);
    // A larger change is the scanner's gain, which says nothing of how a voxel differs from others.
    constexpr double kLargestPhysiological = 0.01;
    auto means = signal_changes.tail(signal_changes.size() - Signals::kGlobal);
    means += std::clamp(means[0], -kLargestPhysiological, kLargestPhysiological) - means[0];
  }
  Vector<double> row(products_.cols());
  for (int i = 0; const Regressor& regressor : regressors_)
    row[i++] = signal_changes[regressor.signal] / regressor.ordinary;

  const Vector<float> mixture = gram_.llt().solve(row).cast<float>();
  fitted_.noalias() = products_ * mixture;
  if (learns) {
    gram_.noalias() += row * row.transpose();
    for (int i = 0; i < row.size(); ++i)
      products_.col(i) += static_cast<float>(row[i]) * change.matrix();
  }
  change -= fitted_.array();
}

}  // namespace boldloop
