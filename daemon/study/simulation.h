#pragma once

#include "design/events.h"

#include "study/phantom.h"
#include "volume/run.h"

namespace boldloop {

// The experiment of Song et al. 2011: in each run, one 24 s block of each of four categories,
// with 12 s of fixation before, between and after.
class Simulation {
 public:
  static constexpr int kRunCount = 8;
  static constexpr double kTrSeconds = 2;
  static constexpr int kVolumeCount = 78;

  struct Options {
    std::array<int, 3> size{64, 64, 32};  // The field of view stays, and the voxels change.
    unsigned seed = 1;
  };

  explicit Simulation(const Options& options);

  // Runs count from 0. The simulation must outlive the reader.
  [[nodiscard]] static Events events(int run);
  [[nodiscard]] std::unique_ptr<RunReader> open(int run) const;

 private:
  unsigned seed_;
  Phantom phantom_;
};

}  // namespace boldloop
