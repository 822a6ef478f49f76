#pragma once

#include "proto/feedback.pb.h"
#include "session/feedback/kind.h"

namespace boldloop {

// From a run's signal to what is shown: smoothing or a block's mean, the scale from 0 to 1, the
// threshold, and its shaping. Every arm passes through it alike.
class Shaper {
 public:
  struct Moment {
    std::optional<double> signal;
    int target;
    bool is_sound;  // Only then may anything be shown.
    bool is_in_block;
    bool ends_block;
  };

  Shaper(const Settings& settings, double tr_s, double threshold);

  // For each volume in turn. It fills in the feedback, if there is any.
  void push(const Moment& moment, pb::Prediction& prediction);

  [[nodiscard]] double threshold() const { return threshold_; }

 private:
  struct Value {
    double feedback, threshold, lag_s;
  };

  [[nodiscard]] double scaled(double signal) const;
  std::optional<Value> follow(const Moment& moment);
  void score_block();

  decltype(Settings::feedback) settings_;
  double tr_s_, threshold_, weight_, window_lag_s_;
  std::array<double, 2> range_;
  std::optional<double> smoothed_;
  int target_ = kNoClass;
  double block_sum_ = 0;
  int block_sound_count_ = 0, block_count_ = 0;
  std::optional<Value> score_;  // Of the last block, until a sound volume has carried it.
};

}  // namespace boldloop
