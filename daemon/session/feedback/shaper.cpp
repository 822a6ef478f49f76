#include "session/feedback/shaper.h"

#include <utility>

namespace boldloop {

Shaper::Shaper(const Settings& settings, const Model* model, double tr_s, double threshold,
               unsigned format)
    : settings_(settings.feedback),
      tr_s_(tr_s),
      threshold_(threshold),
      weight_(settings_.smoothing_s > 0 ? -std::expm1(-tr_s / settings_.smoothing_s) : 1),
      window_lag_s_(
          feedback_kind(settings).has_window ? std::max(0.0, settings_.window_s - tr_s) / 2 : 0),
      range_(feedback_range(settings, model)),
      counts_only_shown_(format > 1 && settings_.timing == "intermittent") {}

double Shaper::scaled(double signal) const {
  return std::clamp((signal - range_[0]) / (range_[1] - range_[0]), 0.0, 1.0);
}

std::optional<Shaper::Value> Shaper::follow(const Moment& moment) {
  if (std::exchange(target_, moment.target) != moment.target) smoothed_.reset();
  if (!moment.signal) return std::nullopt;
  const double smoothed = std::lerp(smoothed_.value_or(*moment.signal), *moment.signal, weight_);
  smoothed_ = smoothed;
  return Value{scaled(smoothed), threshold_, window_lag_s_ + (tr_s_ * (1 - weight_) / weight_)};
}

// Kaernbach's weighted staircase, which settles where that share is rewarded.
void Shaper::move_threshold(double feedback) {
  const double excess = (feedback >= threshold_ ? 1 : 0) - settings_.reward_share;
  if (settings_.reward_share > 0)
    threshold_ = std::clamp(threshold_ + (settings_.shaping_step * excess), 0.0, 1.0);
}

void Shaper::score_block() {
  // A block that was mostly artifact earns nothing, and moves no threshold.
  if (2 * block_sound_count_ >= block_count_) {
    const double feedback = scaled(block_sum_ / block_sound_count_);
    score_ = {feedback, threshold_, window_lag_s_ + (tr_s_ * (block_count_ - 1) / 2)};
    score_age_ = 0;
    if (!counts_only_shown_) move_threshold(feedback);
  }
  block_sum_ = block_sound_count_ = block_count_ = 0;
}

void Shaper::push(const Moment& moment, pb::Prediction& prediction) {
  // Later, the participant would take it for that of another block.
  constexpr double kScoreLifeSeconds = 10;
  if (counts_only_shown_ && ++score_age_ * tr_s_ > kScoreLifeSeconds) score_.reset();
  std::optional<Value> value = follow(moment);
  if (moment.is_in_block) {
    ++block_count_;
    block_sum_ += moment.signal.value_or(0);
    block_sound_count_ += moment.signal ? 1 : 0;
    if (moment.ends_block) score_block();
  }
  if (!moment.can_be_shown) return;
  if (settings_.timing == "intermittent") value = std::exchange(score_, std::nullopt);
  if (!value) return;
  if (counts_only_shown_) move_threshold(value->feedback);
  prediction.set_feedback(value->feedback);
  prediction.set_reward(value->feedback >= value->threshold);
  prediction.set_threshold(value->threshold);
  prediction.set_feedback_lag_s(value->lag_s);
}

}  // namespace boldloop
