#pragma once

#include <array>
#include <optional>

#include "plugins/dicom_parser/tags.h"

namespace boldloop {

// The timing that was prescribed, from GE's compressed protocol block.
struct GeProtocol {
  bool is_real_time = false;   // The sequence epiRT.
  bool is_multiphase = false;  // The sequence epi, with several volumes.
  bool has_listed_delays = false;
  double delay_s = 0;  // Between a multiphase series' volumes.
  bool is_interleaved = true;
  int slice_count = 0, band_count = 1;
  std::optional<std::array<int, 3>> release;  // Of the software: {27, 0, 3} for RX27.0_R03.
};

// Nothing if the block was removed, or cannot be read.
std::optional<GeProtocol> read_ge_protocol(const Tags& tags);

// When a slice is excited, as a share of the header's TR. `slice` counts from 0 in the order of the
// prescription. Nothing for sequences and releases whose order is not known.
std::optional<double> ge_slice_phase(const GeProtocol& protocol, int slice);

}  // namespace boldloop
