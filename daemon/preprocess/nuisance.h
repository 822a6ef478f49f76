#pragma once

#include <Eigen/Cholesky>
#include <vector>

#include "base/settings.h"
#include "preprocess/measurement.h"

namespace boldloop {

// Takes out of each voxel's change what the changes of the nuisance signals explain, by a ridge
// regression on earlier volumes. The ridge keeps a run's first volumes stable. It pulls towards no
// effect, except for the global signal, which is expected to scale all voxels alike.
class NuisanceRegression {
 public:
  // The ridge weighs as much as `prior_volumes` volumes of ordinary nuisance.
  NuisanceRegression(const Settings::Nuisance& options, Eigen::Index voxel_count,
                     Eigen::Index signal_count, double prior_volumes);

  // With `learns`, this volume counts in the fit for later ones.
  void clean(Eigen::ArrayXf& change, Signals::Values signal_changes, bool learns);

  void forget();

 private:
  template <typename Scalar>
  using Vector = Eigen::Matrix<Scalar, Eigen::Dynamic, 1, 0, Signals::kMaxCount>;
  using Square = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, Signals::kMaxCount,
                               Signals::kMaxCount>;

  struct Regressor {
    int signal;
    double ordinary;  // The size of its changes in an ordinary run.
  };

  bool has_global_;
  double prior_volumes_;
  std::vector<Regressor> regressors_;
  Square gram_;
  Eigen::MatrixXf products_;  // Voxels by regressors.
  Eigen::VectorXf fitted_;
};

}  // namespace boldloop
