#pragma once

#include <set>

#include "plugins/formats/stack.h"

namespace boldloop {

// Scanners write one number in several ways. This gives the pieces of one slice and echo exactly
// the same position and echo time, so that they can be compared as keys.
class SliceFinder {
 public:
  explicit SliceFinder(const Piece& first);

  void locate(Piece& piece);

  [[nodiscard]] std::size_t position_count() const { return positions_mm_.size(); }
  // Also where the scanner has moved the slices a little, to follow the head.
  [[nodiscard]] bool is_same_slice(const SliceKey& a, const SliceKey& b) const;

 private:
  Eigen::Vector3d step_mm_;
  std::set<double> positions_mm_, echo_times_ms_;
};

}  // namespace boldloop
