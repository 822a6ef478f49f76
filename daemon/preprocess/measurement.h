#pragma once

#include <Eigen/Core>

#include "preprocess/status.h"

namespace boldloop {

inline constexpr int kMaxTissues = 4;

// What a volume shows besides the task, each at its place below.
struct Signals {
  static constexpr int kTime = 0;    // In seconds.
  static constexpr int kMotion = 1;  // Three translations, and three rotations as arcs, in mm.
  static constexpr int kGlobal = 7;  // The brain's mean intensity; then each tissue's.
  static constexpr int kMaxCount = kGlobal + 1 + kMaxTissues;

  using Values = Eigen::Array<double, Eigen::Dynamic, 1, 0, kMaxCount>;
};

// One volume in the reference's space. Only the status counts unless it has a prediction.
struct Measurement {
  Status status = Status::kDiscarded;
  Eigen::ArrayXf values;
  Signals::Values signals;
  double displacement_mm = 0;  // Framewise, since the last volume that was aligned.
  double dvars = 0;            // As a share of the intensity.
  bool begins_anew = false;    // The volumes before it were unsteady or damaged.
};

}  // namespace boldloop
