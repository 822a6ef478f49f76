#pragma once

#include <ranges>

#include "decode/classifier.h"
#include "decode/readout.h"

namespace boldloop {

// Each class's probability.
class ClassReadout final : public Readout {
 public:
  static bool applies(const ReadoutContext& context) {
    return context.trained != nullptr && !context.trained->training.regression;
  }

  explicit ClassReadout(const ReadoutContext& context)
      : Readout(trained_channel(context), names_of(context.model.classes)),
        classifier_(context.trained->weights, static_cast<int>(context.model.classes.size())),
        rest_(find_class(context.model.classes, kRestName)),
        at_rest_(context.trained->training.rest_probabilities) {}

  [[nodiscard]] const Classifier& classifier() const { return classifier_; }

  // The log odds against rest where that is a class, and otherwise over those that rest itself
  // earns.
  [[nodiscard]] double evidence(int class_index) const {
    const Eigen::ArrayXd& p = values();
    const auto log_of = [](double probability) { return std::log(std::max(probability, 1e-9)); };
    if (rest_ != kNoClass) return log_of(p[class_index]) - log_of(p[rest_]);
    const auto log_odds = [&](double probability) {
      return log_of(probability) - log_of(1 - probability);
    };
    return log_odds(p[class_index]) - log_odds(at_rest_.size() > 0
                                                   ? at_rest_[class_index]
                                                   : 1.0 / static_cast<double>(p.size()));
  }

 private:
  static std::vector<std::string> names_of(const std::vector<std::string>& classes) {
    return classes |
           std::views::transform([](const std::string& name) { return "classifier." + name; }) |
           std::ranges::to<std::vector>();
  }

  void read(const Eigen::ArrayXf& features, Eigen::ArrayXd& values) override {
    classifier_.classify(features);
    values = classifier_.probabilities();
    if (!classifier_.decisions().allFinite()) values.setConstant(NAN);
  }

  Classifier classifier_;
  int rest_;
  Eigen::ArrayXf at_rest_;
};

}  // namespace boldloop
