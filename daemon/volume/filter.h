#pragma once

#include <array>
#include <vector>

#include "volume/padded.h"

namespace boldloop {

// A separable Gaussian, mirrored at the volume's edges.
class Filter {
 public:
  static constexpr int kMaxRadius = 64;

  enum class Output : std::uint8_t {
    kVoxels,
    // Coefficients for sample_spline(). The spline's prefilter is folded into the same taps.
    kSplineCoefficients,
  };

  // Only a volume larger than this makes it allocate again.
  explicit Filter(const Eigen::Array3i& size) { make_room(size); }

  // Allocates nothing, so it can follow a change of grid in mid-run.
  void design(const Eigen::Array3d& sigma_voxels, Output output);

  // Fills the given rows of `to`, and their margin.
  void apply(const PaddedVolume& from, Rows rows, PaddedVolume& to);

  // From the centre outwards.
  struct Taps {
    int radius = 0;
    std::array<float, kMaxRadius + 1> weights{1};
  };

  [[nodiscard]] const Taps& taps(int axis) const { return taps_.at(axis); }

 private:
  void make_room(const Eigen::Array3i& size);

  std::array<Taps, 3> taps_;
  AlignedFloats after_z_, after_y_;  // One slice each.
};

Eigen::Array3d sigma_voxels(const Grid& grid, double fwhm_mm);

}  // namespace boldloop
