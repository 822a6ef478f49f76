#pragma once

#include "decode/model.h"
#include "train/samples.h"

namespace boldloop {

// What classifiers made of the volumes that they were not trained on.
class HeldOut {
 public:
  explicit HeldOut(const Samples& samples);

  // Decodes these samples and the rest that they own. Threads may call it for different samples.
  void decode(const TrainedReadout& trained, const Subset& test);

  // Once every sample has been decoded.
  void summarise(TrainingRecord& record) const;

 private:
  [[nodiscard]] double calibration_error() const;

  const Samples* samples_;
  // Classes by volumes.
  Eigen::ArrayXXd probabilities_, background_probabilities_;
};

}  // namespace boldloop
