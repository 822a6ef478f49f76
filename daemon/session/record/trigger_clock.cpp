#include "session/record/trigger_clock.h"

#include <algorithm>
#include <cmath>

#include "base/settings.h"
#include "base/statistics.h"
#include "volume/run.h"

namespace boldloop {
namespace {

// So many keys on either side have a say in where the grid lies.
constexpr std::size_t kNeighbours = 8;
// A longer silence than two lost triggers make lies between scans.
constexpr double kLongestGapSteps = 3.5;

// Keyboards are read once a frame, and frames are dropped.
double tolerance_s(double step_s) { return std::clamp(0.15 * step_s, 0.06, 0.25); }

// How many steps the gap is; 0 if it is no whole number of them.
int whole_steps(double gap_s, double step_s) {
  const double steps = std::round(std::abs(gap_s) / step_s);
  const bool is_whole = std::abs(std::abs(gap_s) - (steps * step_s)) <= tolerance_s(step_s);
  return is_whole && steps < kMaxRunVolumes ? static_cast<int>(steps) : 0;
}

}  // namespace

void TriggerClock::expect(double tr_s, int unsaved_count, std::optional<double> first_volume_s) {
  tr_s_ = tr_s;
  unsaved_count_ = unsaved_count;
  first_volume_s_ = first_volume_s;
  fitted_count_ = 0;
  is_settled_ = false;
}

void TriggerClock::add(Trigger trigger) {
  const auto place = std::ranges::upper_bound(keys_, trigger.time_s, {}, &Trigger::time_s);
  is_settled_ = is_settled_ && place == keys_.end();
  keys_.insert(place, trigger);
}

// With some room, since a simulated scanner sends a volume together with its trigger.
bool TriggerClock::is_before_first_volume(double heard_s) const {
  return !first_volume_s_ || heard_s <= *first_volume_s_ + (tr_s_ / 2);
}

const TriggerClock::Fit& TriggerClock::fit() const {
  if (fitted_count_ < keys_.size() && !is_settled_) refit();
  for (; fitted_count_ < keys_.size(); ++fitted_count_) extend(keys_[fitted_count_].time_s);
  return fit_;
}

void TriggerClock::refit() const {
  constexpr std::size_t kSettledAnyway = 1000;
  std::size_t last_early = keys_.size() - 1;
  while (last_early > 0 && !is_before_first_volume(keys_[last_early].heard_s)) --last_early;
  fit_ = {};
  fit_.step_s = usual_step_s(last_early);
  const std::size_t first = fit_.step_s > 0 ? first_of_chain(best_aligned(last_early)) : last_early;
  fit_.times_s[0] = keys_[first].time_s;
  fit_.first_heard_s = keys_[first].heard_s;
  fit_.lead_s = keys_[first].time_s - keys_.front().time_s;
  fitted_count_ = first + 1;
  is_settled_ =
      first_volume_s_ && keys_.size() > std::min(last_early + kNeighbours, kSettledAnyway);
}

// The TR, unless the keys around this one steadily keep another pace.
double TriggerClock::usual_step_s(std::size_t near) const {
  constexpr std::size_t kFewestGaps = 4;
  constexpr double kLongestUnknownTrSeconds = 10;
  std::vector<double> gaps_s;
  for (std::size_t i = std::max(near, kNeighbours + 1) - kNeighbours;
       i < std::min(keys_.size(), near + kNeighbours + 1); ++i)
    gaps_s.push_back(keys_[i].time_s - keys_[i - 1].time_s);
  if (gaps_s.empty()) return tr_s_;
  const double median_s = gaps_s.size() < kFewestGaps ? gaps_s.back() : quantile(gaps_s, 0.5);
  if (!is_plausible_tr(median_s)) return tr_s_;
  if (tr_s_ == 0) return median_s <= kLongestUnknownTrSeconds ? median_s : 0;
  const auto steady_count = std::ranges::count_if(
      gaps_s, [&](double gap_s) { return whole_steps(gap_s, median_s) == 1; });
  const bool is_steady = gaps_s.size() >= kFewestGaps && 4 * steady_count >= 3 * std::ssize(gaps_s);
  return is_steady && whole_steps(median_s, tr_s_) != 1 ? median_s : tr_s_;
}

// Of the last keys before the first volume, the one whose grid most others share; then the latest.
std::size_t TriggerClock::best_aligned(std::size_t last_early) const {
  const double reach_s = kLongestGapSteps * fit_.step_s;
  const auto support_of = [&](std::size_t key) {
    int count = 0;
    for (std::size_t i = std::max(key, kNeighbours) - kNeighbours;
         i < std::min(keys_.size(), key + kNeighbours + 1); ++i) {
      const double gap_s = keys_[i].time_s - keys_[key].time_s;
      count += std::abs(gap_s) <= reach_s && whole_steps(gap_s, fit_.step_s) > 0 ? 1 : 0;
    }
    return count;
  };
  std::size_t best = last_early;
  for (std::size_t back = 1; back <= std::min(last_early, kNeighbours); ++back) {
    const std::size_t key = last_early - back;
    if (keys_[last_early].time_s - keys_[key].time_s > reach_s) break;
    if (support_of(key) > support_of(best)) best = key;
  }
  return best;
}

// The first stored volume cannot arrive before it and the dummy scans have been acquired.
bool TriggerClock::could_be_first(const Trigger& trigger, int known_later_count) const {
  constexpr double kShortestShareOfTr = 0.75;
  if (!first_volume_s_) return known_later_count >= unsaved_count_;
  return *first_volume_s_ - trigger.heard_s >= (unsaved_count_ + kShortestShareOfTr) * tr_s_;
}

// A lone key before a gap is a stray one, unless the scan must have begun by then.
std::size_t TriggerClock::first_of_chain(std::size_t from) const {
  const auto steps_between = [&](std::size_t a, std::size_t b) {
    return whole_steps(keys_[a].time_s - keys_[b].time_s, fit_.step_s);
  };
  std::size_t first = from;
  int later_count = 0;
  for (std::size_t back = 1; back <= from; ++back) {
    const std::size_t key = from - back;
    if (keys_[first].time_s - keys_[key].time_s > kLongestGapSteps * fit_.step_s) break;
    const int steps = steps_between(key, first);
    if (steps == 0) continue;
    const bool is_lone = key == 0 || steps_between(key - 1, key) != 1;
    if (steps > 1 && is_lone && could_be_first(keys_[first], later_count)) break;
    first = key;
    later_count += steps;
  }
  return first;
}

void TriggerClock::extend(double time_s) const {
  if (fit_.step_s == 0) return;
  const auto [last_number, last_s] = *fit_.times_s.rbegin();
  const int steps = whole_steps(time_s - last_s, fit_.step_s);
  if (steps == 0 || last_number + steps >= kMaxRunVolumes) return;
  fit_.times_s.emplace_hint(fit_.times_s.end(), last_number + steps, time_s);
  if (fit_.times_s.size() > kNeighbours)
    fit_.step_s = (time_s - fit_.times_s.begin()->second) / (last_number + steps);
}

int TriggerClock::count() const { return keys_.empty() ? 0 : fit().times_s.rbegin()->first + 1; }

bool TriggerClock::is_regular() const {
  return count() > 1 && 2 * std::ssize(fit().times_s) > count();
}

double TriggerClock::time_of(int number) const {
  const auto [known, known_s] = *std::prev(fit().times_s.upper_bound(std::max(number, 0)));
  return known_s + ((number - known) * fit_.step_s);
}

std::optional<pb::RunClock> TriggerClock::run_clock() const {
  // Past this, the TR is simply another, and the pace says so.
  constexpr double kLargestStretch = 0.05;
  if (keys_.empty() || (fit().step_s == 0 && unsaved_count_ > 0)) return std::nullopt;
  const double drift_s = std::abs(fit_.step_s - tr_s_) * (count() - 1);
  const bool stretches = tr_s_ > 0 && is_regular() && drift_s > tolerance_s(tr_s_) &&
                         std::abs(fit_.step_s - tr_s_) <= kLargestStretch * tr_s_;
  pb::RunClock clock;
  clock.set_start_s(time_of(unsaved_count_));
  clock.set_rate(stretches ? tr_s_ / fit_.step_s : 1);
  return clock;
}

}  // namespace boldloop
