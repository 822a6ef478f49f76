#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>

namespace boldloop {

enum class BaselineKind : std::uint8_t {
  kRest,     // Over the volumes that the schedule marks as rest. It never sees which class is on.
  kRunning,  // Over all volumes, for when there is no schedule.
};

inline std::string_view name_of(BaselineKind kind) {
  return kind == BaselineKind::kRest ? "rest" : "running";
}

// An exponentially weighted mean of Eigen arrays.
template <typename Array>
class Baseline {
 public:
  using Scalar = Array::Scalar;

  Baseline(double time_constant_s, double tr_s, Eigen::Index size)
      : weight_(static_cast<Scalar>(-std::expm1(-tr_s / time_constant_s))),
        mean_(Array::Zero(size)) {}

  void learn(const auto& values) {
    // A plain mean at first, so that the first volume's noise does not linger.
    const Scalar weight = std::max(weight_, 1 / static_cast<Scalar>(++volume_count_));
    mean_ = ((1 - weight) * mean_) + (weight * values);
  }

  void forget() { volume_count_ = 0; }

  [[nodiscard]] bool is_known() const { return volume_count_ > 0; }
  [[nodiscard]] const Array& mean() const { return mean_; }

 private:
  Scalar weight_;
  int volume_count_ = 0;
  Array mean_;
};

}  // namespace boldloop
