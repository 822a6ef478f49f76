#pragma once

#include "decode/readout.h"

namespace boldloop {

// The value of the events' column that the model was trained on.
class RegressionReadout final : public Readout {
 public:
  static bool applies(const ReadoutContext& context) {
    return context.trained != nullptr && context.trained->training.regression;
  }

  explicit RegressionReadout(const ReadoutContext& context)
      : Readout(trained_channel(context), {"regression." + context.model.settings.labels.target}),
        svm_(context.trained->weights) {}

  [[nodiscard]] const SvmFunction& svm() const { return svm_; }

 private:
  void read(const Eigen::ArrayXf& features, Eigen::ArrayXd& values) override {
    values[0] = svm_.decide(features)[0];
  }

  SvmFunction svm_;
};

}  // namespace boldloop
