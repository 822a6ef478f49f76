#include "session/live/pace.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "volume/run.h"

namespace boldloop {
namespace {

constexpr std::size_t kQuarters = 4, kFewestJudged = 1 + (2 * kQuarters);
// Of so many in a row, the promptest has waited least for the export.
constexpr std::size_t kMostNeighbours = 8;
// More than any export's jitter.
constexpr double kLeastDriftSeconds = 2;
// How far one quarter's drift may differ from the others'.
constexpr double kEvenShare = 0.35;

}  // namespace

bool could_be_a_scanners_pace(double step_s, double tr_s) {
  constexpr double kFastestSeconds = 0.3, kFastestShareOfTr = 1.0 / 3;
  return step_s >= std::min(kFastestSeconds, kFastestShareOfTr * tr_s);
}

bool Pace::is_known() const { return std::cmp_greater(count_, kFewestJudged); }

bool Pace::agrees_with(const std::map<int, double>& times_s) const {
  if (marks_.empty()) return true;
  const auto [number, delay_s] = marks_.back();
  return times_s.contains(number) &&
         std::abs(times_s.at(number) - (number * tr_s_) - delay_s) < 1e-6;
}

void Pace::add(int number, double time_s) {
  if (number <= last_number()) return;
  ++count_;
  const Mark mark{number, time_s - (number * tr_s_)};
  if (marks_.empty() || mark.delay_s <= promptest_.delay_s + scanners_own_s(number))
    promptest_ = mark;
  shortest_delay_s_ = marks_.empty() ? mark.delay_s : std::min(shortest_delay_s_, mark.delay_s);
  longest_delay_s_ = marks_.empty() ? mark.delay_s : std::max(longest_delay_s_, mark.delay_s);
  const double step_s =
      marks_.empty() ? 0
                     : mark.delay_s - marks_.back().delay_s + ((number - last_number()) * tr_s_);
  has_kept_a_step_ = has_kept_a_step_ || std::abs(step_s - tr_s_) < kEvenShare * tr_s_;
  // Of a batch, only the last has not waited for the others.
  if (!marks_.empty() && !could_be_a_scanners_pace(step_s, tr_s_)) {
    marks_.back() = mark;
    comes_in_batches_ = true;
    return;
  }
  if (marks_.size() > 1 &&
      std::abs(excess_s(marks_.size() - 2, marks_.size() - 1, 1)) < kEvenShare * tr_s_)
    has_kept_a_step_ = true;
  // The newest may be the first of a batch, so it has no say yet.
  if (comes_in_batches_) review();
  marks_.push_back(mark);
  if (!comes_in_batches_) review();
}

void Pace::review() {
  // What strays and then keeps to the TR was the export, and is not held against the run again.
  if (stray_step_s_ && is_back_on_pace(*stray_step_s_ - tr_s_)) {
    stray_step_s_.reset();
    first_ = marks_.size() - 1;
  }
  if (marks_.size() >= first_ + kFewestJudged) judge();
}

double Pace::excess_s(std::size_t from, std::size_t to, std::size_t width) const {
  const auto promptest = [&](std::size_t place) {
    return std::ranges::min(std::span(marks_).subspan(place, width), {}, &Mark::delay_s);
  };
  const Mark a = promptest(from), b = promptest(to);
  return (b.delay_s - a.delay_s) / (b.number - a.number);
}

// Over two stretches, since a stall can make one look so. Each would have drifted by seconds.
bool Pace::is_back_on_pace(double stray_excess_s) const {
  const auto length = static_cast<std::size_t>(
      std::clamp(kLeastDriftSeconds / std::abs(stray_excess_s), 4.0, 1.0 * kMaxRunVolumes));
  const std::size_t width = std::min(length, kMostNeighbours);
  if (marks_.size() < (2 * length) + width) return false;
  const std::size_t last = marks_.size() - width;
  return std::ranges::all_of(std::array{last - length, last}, [&](std::size_t to) {
    return std::abs(excess_s(to - length, to, width)) * static_cast<double>(length) <
           kEvenShare * kLeastDriftSeconds;
  });
}

// One quarter may differ from the others, for a stall.
void Pace::judge() {
  const std::size_t count = marks_.size() - first_;
  const std::size_t width = std::clamp<std::size_t>(count / (kQuarters + 1), 1, kMostNeighbours);
  const auto place = [&](std::size_t i) { return first_ + ((count - width) * i / kQuarters); };
  std::array<double, kQuarters> quarters_s{};
  for (std::size_t i = 0; i < kQuarters; ++i)
    quarters_s.at(i) = excess_s(place(i), place(i + 1), width);
  std::ranges::sort(quarters_s);
  const double usual_s = (quarters_s[1] + quarters_s[2]) / 2;
  const double least_s = std::min(std::abs(quarters_s[1]), std::abs(quarters_s[2]));
  const auto usual_count = std::ranges::count_if(quarters_s, [&](double each_s) {
    return std::abs(each_s - usual_s) < kEvenShare * std::abs(usual_s);
  });
  const double share = usual_count == 3 ? 0.75 : 1;
  // A folder that is copied at its own intervals keeps even a batch's last waiting for up to a TR.
  const double least_drift_s =
      std::max(kLeastDriftSeconds, tr_s_) + (comes_in_batches_ ? tr_s_ : 0);
  const bool has_drifted = std::min(share * least_s * (last_number() - marks_[first_].number),
                                    longest_delay_s_ - shortest_delay_s_) >= least_drift_s;
  if (has_drifted && usual_count >= 3 && could_be_a_scanners_pace(tr_s_ + quarters_s[1], tr_s_))
    stray_step_s_ = tr_s_ + usual_s;
  is_judged_ = true;
  keeps_to_tr_ = !has_drifted && !stray_step_s_;
}

// How far a scanner that runs a little slow may have fallen behind since the promptest.
double Pace::scanners_own_s(int number) const {
  return kTrToleranceShare * tr_s_ * (number - promptest_.number);
}

std::optional<double> Pace::lateness_s() const {
  if (marks_.empty()) return std::nullopt;
  const double late_s = marks_.back().delay_s - promptest_.delay_s;
  return late_s - scanners_own_s(last_number()) > std::max(kLeastDriftSeconds, tr_s_)
             ? std::optional(late_s)
             : std::nullopt;
}

void PaceWatch::add(const Arrival& arrival, const std::map<int, double>& triggers_s,
                    std::optional<double> followed_step_s) {
  followed_step_s_ = followed_step_s;
  volumes_.add(arrival.index, to_ms(arrival.time.time_since_epoch()) / 1000);
  if (arrival.acquired_s) {
    constexpr double kDaySeconds = 86'400;
    // Counted so that midnight makes no jump.
    const double due_s = arrival.index * tr_s_;
    if (!first_acquired_s_) first_acquired_s_ = *arrival.acquired_s - due_s;
    clock_.add(
        arrival.index,
        due_s + std::remainder(*arrival.acquired_s - *first_acquired_s_ - due_s, kDaySeconds));
  }
  // Later triggers can show that the first ones were numbered wrongly.
  if (!triggers_.agrees_with(triggers_s)) triggers_ = Pace(tr_s_);
  for (auto next = triggers_s.upper_bound(triggers_.last_number()); next != triggers_s.end();
       ++next)
    triggers_.add(next->first, next->second);
  verdict_ = judge(arrival);
}

PaceWatch::Verdict PaceWatch::judge(const Arrival& last) const {
  // The source has held its files' clock against the TR already.
  if (last.acquired_s && !(volumes_.is_judged() && clock_.is_judged()) &&
      volumes_.could_be_live() && volumes_.lateness_s() && !clock_.stray_step_s())
    return Verdict::kBehind;
  if (!volumes_.is_known() || (last.acquired_s && !clock_.is_known())) return Verdict::kSound;
  const bool is_borne_out = triggers_.keeps_to_tr() || clock_.keeps_to_tr();
  const auto stray_s = volumes_.stray_step_s();
  const bool is_live =
      stray_s ? *stray_s > tr_s_ : volumes_.keeps_to_tr() || volumes_.could_be_live();
  if (is_borne_out && is_live && volumes_.lateness_s() && !last.is_off_pace)
    return Verdict::kBehind;
  if (!stray_step_s()) return Verdict::kSound;
  return is_borne_out || volumes_.keeps_to_tr() || is_slight() || is_followed() || last.is_off_pace
             ? Verdict::kOdd
             : Verdict::kWrong;
}

std::optional<double> PaceWatch::stray_step_s() const {
  return volumes_.stray_step_s() ? volumes_.stray_step_s() : triggers_.stray_step_s();
}

bool PaceWatch::is_slight() const {
  return std::abs(stray_step_s().value_or(tr_s_) - tr_s_) <= kTrToleranceShare * tr_s_;
}

bool PaceWatch::is_followed() const {
  return followed_step_s_ &&
         std::abs(stray_step_s().value_or(tr_s_) - *followed_step_s_) <= kTrToleranceShare * tr_s_;
}

std::string PaceWatch::detail() const {
  if (verdict_ == Verdict::kSound) return "";
  if (verdict_ == Verdict::kBehind) {
    return fmt::format(
        "the run's volumes come {:.1f} s later than they did. The export is falling behind the "
        "scan, or this machine was held up, so "
        "feedback is withheld until they catch up. Check the reconstruction, the network and other "
        "work here.",
        volumes_.lateness_s().value_or(0));
  }
  const bool is_of_volumes = volumes_.stray_step_s().has_value();
  const std::string facts =
      fmt::format("its {} come every {:.4g} s, but its TR is {:g} s",
                  is_of_volumes ? "volumes" : "triggers", stray_step_s().value_or(tr_s_), tr_s_);
  if (is_followed())
    return facts +
           ". Cues and labels follow the triggers, so they are right. Check the protocol's TR.";
  if (is_slight()) return facts + ". Labels are drifting, so give that pace in run.tr_s next time.";
  if (verdict_ == Verdict::kWrong) {
    return facts +
           ". Unless the export is slow or clearing a backlog, its labels would be wrong: correct "
           "the scanner's protocol or run.tr_s, and scan again. For a stored run played at another "
           "speed, set serve.check_pace = false.";
  }
  return facts + (is_of_volumes ? ". That is right only for a replay, or while a backlog clears."
                                : ". Check the trigger box, and the stimulus program's clock.");
}

}  // namespace boldloop
