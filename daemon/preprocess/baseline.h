#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <string_view>

#include "base/settings.h"

namespace boldloop {

enum class BaselineKind : std::uint8_t {
  kRest,     // Over the volumes that the schedule marks as rest. It never sees which class is on.
  kRunning,  // Over all volumes, for when there is no schedule.
};

inline std::string_view name_of(BaselineKind kind) {
  return kind == BaselineKind::kRest ? "rest" : "running";
}

// Each voxel's change from an exponentially weighted mean of earlier volumes, as a fraction.
class Baseline {
 public:
  // `brain_level` is the typical intensity. It keeps changes in dark voxels from being magnified.
  Baseline(BaselineKind kind, const Settings& settings, double tr_s, Eigen::Index voxel_count,
           float brain_level);

  void reset() { volume_count_ = 0; }

  void compare(const Eigen::Ref<const Eigen::ArrayXf>& values);
  void learn(const Eigen::Ref<const Eigen::ArrayXf>& values, bool is_rest);

  // Both describe the volume last compared. A run's first volume has nothing to be compared with.
  [[nodiscard]] bool has_change() const { return has_change_; }
  [[nodiscard]] const Eigen::ArrayXf& change() const { return change_; }

 private:
  BaselineKind kind_;
  float weight_, floor_;
  int volume_count_ = 0;
  bool has_change_ = false;
  Eigen::ArrayXf mean_, change_;
};

}  // namespace boldloop
