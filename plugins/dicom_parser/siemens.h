#pragma once

#include <Eigen/Core>
#include <optional>
#include <vector>

#include "plugins/dicom_parser/tags.h"

namespace boldloop {

// What Siemens' private headers say. Zero or empty where they do not.
struct SiemensHeader {
  int mosaic_slices = 0;
  std::optional<Eigen::Vector3d> slice_normal;
  std::vector<double> slice_times_s;
  // From the protocol.
  int slice_count = 0, echo_count = 0, volume_count = 0;
  double gap_share = 0;  // Of the slice thickness.
};

SiemensHeader read_siemens_header(const Tags& tags);

}  // namespace boldloop
