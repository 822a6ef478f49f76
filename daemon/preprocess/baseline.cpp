#include "preprocess/baseline.h"

#include <algorithm>
#include <cmath>

namespace boldloop {

Baseline::Baseline(BaselineKind kind, const Settings& settings, double tr_s,
                   Eigen::Index voxel_count, float brain_level)
    : kind_(kind),
      weight_(static_cast<float>(
          -std::expm1(-tr_s / (kind == BaselineKind::kRest ? settings.baseline.rest_s
                                                           : settings.baseline.running_s)))),
      floor_(brain_level / 10),
      mean_(Eigen::ArrayXf::Zero(voxel_count)),
      change_(Eigen::ArrayXf::Zero(voxel_count)) {}

void Baseline::compare(const Eigen::Ref<const Eigen::ArrayXf>& values) {
  has_change_ = volume_count_ > 0;
  if (has_change_) change_ = (values - mean_) / mean_.abs().max(floor_);
}

void Baseline::learn(const Eigen::Ref<const Eigen::ArrayXf>& values, bool is_rest) {
  if (kind_ == BaselineKind::kRest && !is_rest) return;
  // A plain mean at first, so that the first volume's noise does not linger.
  const float weight = std::max(weight_, 1.0F / static_cast<float>(++volume_count_));
  mean_ = ((1 - weight) * mean_) + (weight * values);
}

}  // namespace boldloop
