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
    bool can_be_shown;  // The volume is sound, and its answer is in time.
    bool is_in_block;
    bool ends_block;
  };

  // `format` is that of the run's journal. The model may be null.
  Shaper(const Settings& settings, const Model* model, double tr_s, double threshold,
         unsigned format);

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
  void move_threshold(double feedback);

  decltype(Settings::feedback) settings_;
  double tr_s_, threshold_, weight_, window_lag_s_;
  std::array<double, 2> range_;
  std::optional<double> smoothed_;
  int target_ = kNoClass;
  double block_sum_ = 0;
  int block_sound_count_ = 0, block_count_ = 0;
  std::optional<Value> score_;  // Of the last block, until a volume has carried it.
  int score_age_ = 0;           // In volumes.
  bool counts_only_shown_;      // A score that is never shown moves no threshold.
};

}  // namespace boldloop
