#pragma once

#include <Eigen/Core>
#include <vector>

namespace boldloop {

struct Calibration {
  double slope;
  double loss;  // The mean negative log probability of the right class, with classes alike.
};

// The slope for couple() that makes held-out decisions (pairs by samples) most probable. It is
// one number because a session has too few independent blocks to support more.
Calibration calibrate(const Eigen::MatrixXf& decisions, const std::vector<int>& classes,
                      int class_count);

// For each pair, midway between its two classes' mean decisions.
Eigen::VectorXf midpoints(const Eigen::MatrixXf& decisions, const std::vector<int>& classes,
                          int class_count);

// A rare class is the more overfitted, so its held-out decisions lie nearer the other's. This is
// their midpoint, counted in proportion to how unequal the two classes are.
Eigen::VectorXf shift_for_rare_classes(const Eigen::MatrixXf& decisions,
                                       const std::vector<int>& classes, int class_count);

}  // namespace boldloop
