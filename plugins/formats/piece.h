#pragma once

#include <vector>

#include "proto/piece.pb.h"
#include "volume/volume.h"

namespace boldloop {

using pb::Piece;
using Pieces = std::vector<Piece>;

// Above this, a file that has to be read whole is refused.
inline constexpr std::size_t kMaxScanFileBytes = 1 << 30;

// A 3D sequence's header may give the time between its shots as the TR.
inline constexpr double kLongestShotSeconds = 0.25;

enum class Depth : std::uint8_t { kHeaders, kVoxels };

// The skip_reason of an image that can serve as --anat.
inline constexpr std::string_view kAnatomical = "it is an anatomical scan";

inline bool is_of_a_run(const Piece& piece) {
  return piece.has_image() && piece.skip_reason().empty();
}

inline std::uint64_t series_key(std::string_view identity) {
  return std::hash<std::string_view>()(identity);
}

// DICOM and AFNI count x leftwards and y backwards. The change is its own inverse.
inline Eigen::Affine3d flip_lps_ras(const Eigen::Affine3d& to_world) {
  return Eigen::Scaling(-1.0, -1.0, 1.0) * to_world;
}

}  // namespace boldloop
