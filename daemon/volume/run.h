#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/settings.h"
#include "volume/volume.h"

namespace boldloop {

inline constexpr int kMaxRunVolumes = 100'000;

// The share by which a clock may run away from a TR and still agree with it. Siemens' volumes can
// come 0.4% slower than their header says, and converters keep the header's value.
inline constexpr double kTrToleranceShare = 0.005;

// What a file's header says of its coordinates.
enum class StatedSpace : std::uint8_t {
  kAny,       // As most say, whichever space they are in.
  kNone,      // It has no position, so its grid is made up.
  kTemplate,  // MNI or Talairach.
};

struct RunInfo {
  std::string name;  // For messages.
  Grid grid;
  int volume_count = 0;
  double tr_s = 0;  // 0 if the files give none.
  // NOLINTBEGIN(readability-redundant-member-init): these may be left out of an initialiser.
  std::vector<double> slice_times_s{};  // Along the third axis; empty if unknown.
  std::string vendor{}, format{};
  std::string damage{};  // Why volumes are missing, with the remedy; empty if none is.
  // NOLINTEND(readability-redundant-member-init)
  bool has_one_scaling = true;  // Every volume has the same voxel type, slope and intercept.
  StatedSpace space = StatedSpace::kAny;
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

int checked_volume_count(double count);

// With the run's own slice times, where it has any.
Settings with_slice_times(Settings settings, const RunInfo& info);

// With the voxel sizes and axes of the settings, where they give any, about the same centre.
Grid configured_grid(Grid grid, const Settings& settings);

// Reads up to the first volume that is neither discarded nor missing, and refuses a run that has
// none. `index` gets its number.
PackedVolume first_kept_volume(RunReader& run, int discard_volumes, int* index = nullptr);

}  // namespace boldloop
