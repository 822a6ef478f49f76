#include "preprocess/despiker.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace boldloop {

void Despiker::forget() {
  for (Eigen::ArrayXf* each : {&previous_, &deviation_, &removed_}) each->setZero();
  step_count_ = 0;
}

void Despiker::clean(Eigen::ArrayXf& change, bool learns) {
  // In standard deviations: left alone up to the first, and never more than the second.
  constexpr float kSpike = 2.5F, kLimit = 4;
  constexpr int kSettledSteps = 10, kMemorySteps = 50;
  // For Gaussian noise, from the mean size of a step to the standard deviation.
  constexpr float kDeviationPerStep = 0.5F / std::numbers::inv_sqrtpi_v<float>;

  if (step_count_ >= kSettledSteps) {
    removed_ = change - change.max(previous_.min(0)).min(previous_.max(0));
    for (Eigen::Index i = 0; i < change.size(); ++i) {
      const float excess = std::abs(removed_[i]) - (kSpike * deviation_[i]);
      const float room = (kLimit - kSpike) * deviation_[i];
      removed_[i] = excess > 0 && room > 0
                        ? std::copysign(excess - (room * std::tanh(excess / room)), removed_[i])
                        : 0;
    }
  }
  if (learns) {
    const float weight = 1.0F / static_cast<float>(std::min(++step_count_, kMemorySteps));
    deviation_ += weight * ((kDeviationPerStep * (change - previous_).abs()) - deviation_);
    previous_ = change;
  }
  change -= removed_;
}

}  // namespace boldloop
