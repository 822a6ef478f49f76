#pragma once

#include <string_view>
#include <vector>

#include "volume/volume.h"

namespace boldloop {

// Opens an image-sized block that ends a run.
inline constexpr std::string_view kAfniEndMarker = "Et Earello Endorenna utulien!!";

// What a command block says about the images that follow it.
struct AfniRun {
  PackedVolume volume;  // Without voxels.
  double tr_s = 0;
  int volume_count = 0;
  bool is_big_endian = false;
  int channel_count = 1;
  std::vector<double> echo_times_ms;
  // The slices in the order in which they come. Empty if whole volumes come.
  std::vector<int> slice_order;
};

// Commands that only steer AFNI's own windows and files are passed over.
AfniRun parse_afni_commands(std::string_view block);

}  // namespace boldloop
