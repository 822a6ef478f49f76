#pragma once

#include <functional>
#include <memory>
#include <string>

#include "volume/volume.h"

namespace boldloop {

inline constexpr int kMaxRunVolumes = 100'000;

struct RunInfo {
  std::string name;  // For messages.
  Grid grid;
  int volume_count = 0;
  double tr_s = 0;  // 0 if the files give none.
};

// A stored run, one volume at a time.
class RunReader {
 public:
  virtual ~RunReader() = default;

  // Called volume_count times. The result lasts until the next call.
  virtual const PackedVolume& next() = 0;

  RunInfo info;
};

// Opens a run at its first volume, as often as it is called.
using RunOpener = std::function<std::unique_ptr<RunReader>()>;

// The TR to use: `configured_s` unless that is 0. Refuses a missing or implausible one.
double checked_tr_s(double stored_s, double configured_s);

// Reads up to the first volume after the discarded ones, and refuses a run that has none.
Volume first_kept_volume(RunReader& run, int discard_volumes);

}  // namespace boldloop
