#pragma once

#include <memory>
#include <vector>

#include "preprocess/landmarks.h"
#include "volume/filter.h"

namespace boldloop {

// Finds the rigid movement of the head since the reference, by inverse-compositional Gauss-Newton
// (Baker and Matthews 2004) with an intensity gain. Each volume starts from the last one's pose.
class Registration {
 public:
  // Without `moves`, volumes are checked against the reference but stay where their headers are.
  Registration(const Reference& reference, bool moves);

  // False if no pose makes the volume match the reference. The last good pose then stands.
  bool align(const PaddedVolume& volume, const Grid& grid);

  // From where tissue is in the reference to where it is now, in world coordinates.
  [[nodiscard]] const Eigen::Isometry3d& pose() const { return pose_; }

  // The volume last aligned, at the landmarks.
  [[nodiscard]] auto samples() const {
    return samples_.head(levels_->back().landmarks.points.count());
  }
  // The reference's voxel nearest to each of those.
  [[nodiscard]] std::vector<int> sample_voxels() const;

  // What is left between the reference and the volume last aligned, as a share of the intensity.
  [[nodiscard]] double mismatch() const { return mismatch_; }

  struct Level {
    double fwhm_mm;
    Landmarks landmarks;
  };

 private:
  struct Fit {
    Eigen::Isometry3d pose;
    double step_mm = 0;   // The last one taken.
    double mismatch = 1;  // The residual, relative to the reference's intensity.
  };

  std::shared_ptr<const std::vector<Level>> levels_for(const Reference& reference);
  void blur(const PaddedVolume& volume, const Grid& grid, double fwhm_mm);
  void step(const Landmarks& landmarks, const PaddedVolume& image, const Grid& grid, Fit& fit);
  void converge(const Level& level, const PaddedVolume& volume, const Grid& grid, Fit& fit);
  Fit search(const PaddedVolume& volume, const Grid& grid, const Eigen::Isometry3d& start);

  Grid grid_;
  bool moves_;
  Filter filter_;
  PaddedVolume blurred_;
  std::shared_ptr<const std::vector<Level>> levels_;  // Coarse to fine.
  Eigen::ArrayXf samples_;
  Eigen::Isometry3d pose_ = Eigen::Isometry3d::Identity();
  double mismatch_ = 0;  // At that pose.
};

}  // namespace boldloop
