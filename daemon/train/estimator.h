#pragma once

#include <functional>
#include <memory>

#include "decode/model.h"
#include "train/feature_map.h"
#include "train/folds.h"

namespace boldloop {

// How one family of readouts is fitted and judged, on one set of samples. A readout's voxels are
// indices into the samples' features.
class Estimator {
 public:
  Estimator() = default;
  Estimator(const Estimator&) = delete;
  Estimator& operator=(const Estimator&) = delete;
  virtual ~Estimator() = default;

  // Searches and fits, looking at these samples alone. Threads may call it at once.
  [[nodiscard]] virtual TrainedReadout fit(const Subset& train) const = 0;
  // Notes the answers for held-out samples. Threads may call it for different ones.
  virtual void test(const TrainedReadout& trained, const Subset& test) = 0;
  // Once every sample has been tested.
  virtual void summarise(TrainingRecord& record) const = 0;
  // From the SVM's decisions to the scores whose activation patterns are wanted.
  [[nodiscard]] virtual Eigen::MatrixXf contrasts() const = 0;
};

// The samples must outlive these.
std::unique_ptr<Estimator> classification_estimator(const Samples& samples,
                                                    const Settings& settings);
std::unique_ptr<Estimator> regression_estimator(const Samples& samples, const Settings& settings);

inline constexpr int kMaxAccuracyFolds = 12;

// Fits on all samples. The record comes from doing the same, search and all, without each held-out
// run in turn, so that the choice of C and gamma cannot flatter it.
// `on_progress` gets shares that add up to 1, from any thread.
TrainedReadout cross_validate(const Samples& samples, Estimator& estimator,
                              const std::function<void(double)>& on_progress);

// From LIBSVM's coefficients for the map's training inputs, with a column for each decision.
TrainedReadout assemble_readout(const FeatureMap& map, const Eigen::MatrixXf& coefficients,
                                double c, double gamma);

}  // namespace boldloop
