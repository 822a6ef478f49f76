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

}  // namespace boldloop
