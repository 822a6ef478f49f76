#pragma once

#include "design/events.h"

#include "simulation/phantom.h"
#include "volume/run.h"

namespace boldloop {

// The experiment of Song et al. 2011: in each run, one 24 s block of each of four categories,
// with 12 s of fixation before, between and after. Or one like that of Misaki et al. 2013: four
// 1 s flashes to each eye, 12 s apart, at a TR of 1 s.
class Simulation {
 public:
  static constexpr int kRunCount = 8;
  static constexpr double kTrSeconds = 2;
  static constexpr int kVolumeCount = 78;

  struct Options {
    std::array<int, 3> size{64, 64, 32};  // The field of view stays, and the voxels change.
    unsigned seed = 1;
    double signal = 1;          // Scales the differences between categories and what they share.
    double task_motion_mm = 0;  // Each category moves the head this far, in its own direction.
    bool has_trials = false;
  };

  explicit Simulation(const Options& options);

  // Runs count from 0. The simulation must outlive the reader.
  [[nodiscard]] Events events(int run) const;
  [[nodiscard]] std::unique_ptr<RunReader> open(int run) const;

 private:
  Options options_;
  Phantom phantom_;
};

}  // namespace boldloop
