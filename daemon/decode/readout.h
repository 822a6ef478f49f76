#pragma once

#include <memory>

#include "decode/model.h"
#include "preprocess/pipeline.h"

namespace boldloop {

// What a readout is made from, at a run's start. The model outlives it.
struct ReadoutContext {
  const Model& model;
  const Settings& settings;
  BaselineKind baseline;          // The best that the run's schedule allows.
  const TrainedReadout* trained;  // The model's for that; null if it has none.
  bool wants_voxels;
  ChannelPlans& channels;  // Where it asks for its voxels.
};

// Turns each Frame into values, which are published and recorded by their names. A new one is a
// file in readouts/, and a line in decoder.cpp.
class Readout {
 public:
  Readout(int channel, std::vector<std::string> names)
      : channel_(channel),
        names_(std::move(names)),
        values_(Eigen::ArrayXd::Zero(std::ssize(names_))) {}
  Readout(const Readout&) = delete;
  Readout& operator=(const Readout&) = delete;
  virtual ~Readout() = default;

  // Allocates nothing.
  void take(const Frame& frame) {
    const Eigen::ArrayXf* features = frame.channels[channel_].features;
    has_values_ = features != nullptr && frame.status != Status::kWarmup;
    if (has_values_) read(*features, values_);
  }

  [[nodiscard]] int channel() const { return channel_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  // Of the last frame.
  [[nodiscard]] bool has_values() const { return has_values_; }
  [[nodiscard]] const Eigen::ArrayXd& values() const { return values_; }

 private:
  // A value that is not finite makes the volume kBadValues.
  virtual void read(const Eigen::ArrayXf& features, Eigen::ArrayXd& values) = 0;

  int channel_;
  std::vector<std::string> names_;
  Eigen::ArrayXd values_;
  bool has_values_ = false;
};

// The voxels of the context's trained readout, cleaned as they were in training.
inline int trained_channel(const ReadoutContext& context) {
  return context.channels.add(
      {{context.trained->voxels}, false, {context.settings, context.trained->baseline}});
}

}  // namespace boldloop
