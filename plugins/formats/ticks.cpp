#include "plugins/formats/ticks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace boldloop {
namespace {

// How far a time stamp may stray for no reason: the larger of these.
constexpr double kJitterSeconds = 0.1, kJitterTrs = 0.15;

}  // namespace

bool is_multiple(double time_s, double step_s) {
  return std::abs(std::remainder(time_s, step_s)) < 7e-5;
}

void Ticks::add(int index, double time_s) {
  if (!(std::abs(time_s) < 1e9)) return;
  if (times_s_.empty()) earliest_s_ = latest_s_ = time_s;
  times_s_.emplace(index, time_s);
  earliest_s_ = std::min(earliest_s_, time_s);
  latest_s_ = std::max(latest_s_, time_s);
  while (steps_s_.size() > 1 && !is_multiple(time_s, step_s())) steps_s_.erase(steps_s_.begin());
}

bool Ticks::keeps_to(double tr_s, int index) const {
  const auto tick = times_s_.find(index);
  if (tick == times_s_.end() || times_s_.size() == 1) return true;
  const double slack_s = std::max({step_s(), kJitterSeconds, kJitterTrs * tr_s});
  const auto is_in_step_with = [&](auto other) {
    const double expected_s = (index - other->first) * tr_s;
    return std::abs(tick->second - other->second - expected_s) <=
           slack_s + (kTrToleranceShare * std::abs(expected_s));
  };
  return is_in_step_with(times_s_.begin()) &&
         is_in_step_with(tick == times_s_.begin() ? std::next(tick) : std::prev(tick));
}

bool Ticks::keeps_to(double tr_s) const {
  return std::ranges::all_of(times_s_,
                             [&](const auto& tick) { return keeps_to(tr_s, tick.first); });
}

double Ticks::mean_step_s() const {
  return (times_s_.rbegin()->second - times_s_.begin()->second) / span();
}

Ticks::Line Ticks::line() const {
  const double tr_s = mean_step_s();
  const auto [first_index, first_s] = *times_s_.begin();
  double low_s = 0, high_s = 0;
  for (const auto& [index, time_s] : times_s_) {
    const double offset_s = time_s - first_s - ((index - first_index) * tr_s);
    low_s = std::min(low_s, offset_s);
    high_s = std::max(high_s, offset_s);
  }
  return {tr_s, std::max(step_s(), high_s - low_s) / span(), high_s - low_s < 1e-4};
}

std::string Ticks::intervals() const {
  std::vector<double> intervals_s;
  for (auto a = times_s_.begin(), b = std::next(a); b != times_s_.end(); a = b++)
    intervals_s.push_back((b->second - a->second) / (b->first - a->first));
  const auto [least_s, most_s] = std::ranges::minmax(intervals_s);
  if (most_s - least_s < kJitterSeconds) return fmt::format("{:.5g} s", mean_step_s());
  return fmt::format("from {:.5g} to {:.5g} s, on average {:.5g} s,", least_s, most_s,
                     mean_step_s());
}

}  // namespace boldloop
