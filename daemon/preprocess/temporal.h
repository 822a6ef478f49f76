#pragma once

#include "preprocess/baseline.h"
#include "preprocess/despiker.h"
#include "preprocess/nuisance.h"
#include "preprocess/reference.h"

namespace boldloop {

struct TemporalOptions {
  TemporalOptions(const Settings& settings, BaselineKind kind);
  bool operator==(const TemporalOptions&) const = default;

  BaselineKind baseline;
  double time_constant_s;
  Settings::Nuisance nuisance;
  bool despikes;
};

// Each voxel's change from its baseline, as a fraction,
// with the nuisance regressed out and spikes squashed.
class TemporalStages {
 public:
  using Values = Eigen::Ref<const Eigen::ArrayXf>;

  TemporalStages(const TemporalOptions& options, const Reference& reference, double tr_s,
                 Eigen::Index voxel_count);

  // False if the volume gives no change: it has no values, or the baseline has had no volume yet.
  // A volume that is not ok leaves no trace.
  bool push(const Measurement& measurement, bool is_rest) {
    return push(measurement, measurement.values, is_rest);
  }
  // For a part of the measurement's values, or means of them.
  bool push(const Measurement& measurement, const Values& values, bool is_rest);

  // Of the volume last pushed.
  [[nodiscard]] const Eigen::ArrayXf& change() const { return change_; }
  [[nodiscard]] const Signals::Values& signal_changes() const { return signal_changes_; }

 private:
  void compare(const Measurement& measurement, const Values& values, bool teaches_baseline);
  // Keeps changes in dark voxels from being magnified, in whatever unit the day's intensities are.
  [[nodiscard]] float floor() const {
    return static_cast<float>(signals_.mean()[Signals::kGlobal] / 10);
  }

  BaselineKind kind_;
  bool despikes_;

  Baseline<Eigen::ArrayXf> voxels_;
  Baseline<Signals::Values> signals_;
  NuisanceRegression regression_;
  Despiker despiker_;
  Eigen::ArrayXf change_;
  Signals::Values signal_changes_;
};

}  // namespace boldloop
