#pragma once

#include <Eigen/Core>
#include <optional>

#include "base/settings.h"
#include "preprocess/bands.h"

namespace boldloop {

// A run's first volumes are bright until the magnetisation reaches its steady state, and they may
// share a fault, such as a dark band. That shows only in a later volume, and then the run begins
// anew.
class Settling {
 public:
  // Volumes are given by their values at `voxels`. It allocates nothing for them.
  Settling(const Settings::Artifact& options, const Grid& grid, const std::vector<int>& voxels)
      : share_(static_cast<float>(options.unsteady_share)),
        bands_(grid, voxels, 2 * share_),
        first_(std::ssize(voxels)) {}

  // Takes each sound volume, with its mismatch to the reference if there is one yet. True if those
  // before it are to be forgotten.
  bool begins_anew(const Eigen::Ref<const Eigen::ArrayXf>& values,
                   std::optional<double> mismatch = std::nullopt);

  // For aligned volumes, whose points may lie outside what was scanned.
  void narrow_view(const Eigen::Affine3d& map, const Eigen::Array3i& size) {
    if (!is_over()) bands_.narrow_view(map, size);
  }

  [[nodiscard]] bool is_over() const;
  [[nodiscard]] Eigen::Index point_count() const { return first_.size(); }

 private:
  [[nodiscard]] bool is_unlike_first(const Eigen::Ref<const Eigen::ArrayXf>& values) const;
  bool shows_band_in_first(const Eigen::Ref<const Eigen::ArrayXf>& values,
                           std::optional<double> mismatch);

  float share_;
  BandFinder bands_;
  Eigen::ArrayXf first_;  // Of the steady volumes.
  std::optional<double> first_mismatch_;
  int count_ = 0, steady_count_ = 0;
  int rival_count_ = 0;  // The latest volumes in a row that differ from the first by a band.
};

}  // namespace boldloop
