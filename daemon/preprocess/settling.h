#pragma once

#include <Eigen/Core>

#include "base/settings.h"

namespace boldloop {

// A run's first volumes are bright until the magnetisation reaches its steady state. That shows
// only when a later volume is darker, and then the run begins anew.
class Settling {
 public:
  // It allocates nothing for volumes of `point_count` values.
  explicit Settling(const Settings& settings, Eigen::Index point_count = 0)
      : share_(static_cast<float>(settings.artifact.unsteady_share)), first_(point_count) {}

  // Takes each sound volume at the same points. True if those before it are to be forgotten.
  bool begins_anew(const Eigen::Ref<const Eigen::ArrayXf>& values);

  [[nodiscard]] bool is_over() const;

 private:
  [[nodiscard]] bool is_unlike_first(const Eigen::Ref<const Eigen::ArrayXf>& values) const;

  float share_;
  Eigen::ArrayXf first_;  // Of the steady volumes.
  int count_ = 0, steady_count_ = 0;
};

}  // namespace boldloop
