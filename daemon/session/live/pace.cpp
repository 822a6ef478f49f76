#include "session/live/pace.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "volume/run.h"

namespace boldloop {
namespace {

// The first is left out, since reconstruction is slow to start. The rest are judged in quarters.
constexpr std::size_t kQuarters = 4, kFewestMarks = 2 + (2 * kQuarters);
// More than any export's jitter.
constexpr double kLeastDriftSeconds = 2;
// How far a quarter's drift may differ from the whole's.
constexpr double kEvenShare = 0.35;

}  // namespace

bool could_be_a_scanners_pace(double step_s, double tr_s) {
  constexpr double kFastestSeconds = 0.3, kFastestShareOfTr = 1.0 / 3;
  return step_s >= std::min(kFastestSeconds, kFastestShareOfTr * tr_s);
}

bool Pace::is_known() const { return marks_.size() >= kFewestMarks; }

void Pace::add(int number, double time_s) {
  if (number <= last_number()) return;
  marks_.push_back({number, time_s});
  if (!is_known()) return;
  const auto mark = [&](std::size_t quarter) {
    return marks_[1 + ((marks_.size() - 2) * quarter / kQuarters)];
  };
  const auto excess_s = [&](std::size_t from, std::size_t to) {
    return ((mark(to).time_s - mark(from).time_s) / (mark(to).number - mark(from).number)) - tr_s_;
  };
  const double whole_s = excess_s(0, kQuarters), step_s = tr_s_ + whole_s;
  // Less once it has strayed, so that jitter does not turn the verdict to and fro.
  const double most_s = std::max(kLeastDriftSeconds, tr_s_) / (stray_step_s_ ? 2 : 1);
  keeps_to_tr_ = std::abs(whole_s) * (number - mark(0).number) < most_s;
  bool is_even = could_be_a_scanners_pace(step_s, tr_s_);
  for (std::size_t i = 0; i < kQuarters; ++i)
    is_even = is_even && std::abs(excess_s(i, i + 1) - whole_s) < kEvenShare * std::abs(whole_s);
  // What hurried and then kept to the TR was a backlog.
  const bool has_caught_up =
      stray_step_s_ && *stray_step_s_ < tr_s_ &&
      excess_s(kQuarters - 1, kQuarters) > kEvenShare * (*stray_step_s_ - tr_s_);
  if (is_even) stray_step_s_ = step_s;
  if (keeps_to_tr_ || (has_caught_up && !is_even)) stray_step_s_.reset();
}

void PaceWatch::add(const Arrival& arrival, const std::map<int, double>& triggers_s) {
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
  for (auto next = triggers_s.upper_bound(triggers_.last_number()); next != triggers_s.end();
       ++next)
    triggers_.add(next->first, next->second);

  const auto volume_step_s = volumes_.stray_step_s();
  const bool is_borne_out =
      volumes_.keeps_to_tr() || triggers_.keeps_to_tr() || clock_.keeps_to_tr();
  if (!volumes_.is_known() || (!volume_step_s && !triggers_.stray_step_s())) {
    verdict_ = Verdict::kSound;
  } else if (is_slight()) {
    verdict_ = Verdict::kOdd;
  } else if (!is_borne_out && !arrival.is_off_pace) {
    verdict_ = Verdict::kWrong;
  } else {
    verdict_ = volume_step_s > tr_s_ && !arrival.is_off_pace ? Verdict::kBehind : Verdict::kOdd;
  }
}

double PaceWatch::stray_step_s() const {
  return volumes_.stray_step_s().value_or(triggers_.stray_step_s().value_or(tr_s_));
}

bool PaceWatch::is_slight() const {
  return std::abs(stray_step_s() - tr_s_) <= kTrToleranceShare * tr_s_;
}

std::string PaceWatch::detail() const {
  if (verdict_ == Verdict::kSound) return "";
  const auto volume_step_s = volumes_.stray_step_s();
  const std::string facts =
      fmt::format("its {} come every {:.4g} s, but its TR is {:g} s",
                  volume_step_s ? "volumes" : "triggers", stray_step_s(), tr_s_);
  if (is_slight()) return facts + ". Labels are drifting, so give that pace in run.tr_s next time.";
  if (verdict_ == Verdict::kWrong) {
    return facts +
           ", so its labels would be wrong. Correct the scanner's protocol or run.tr_s, and scan "
           "again. For a stored run played at another speed, set serve.check_pace = false.";
  }
  if (verdict_ == Verdict::kBehind) {
    return facts +
           ". The export is falling behind the scan, so feedback is withheld. Check the "
           "reconstruction and the network.";
  }
  return facts + (volume_step_s ? ". That is right only for a replay, or while a backlog clears."
                                : ". Check the trigger box, and the stimulus program's clock.");
}

}  // namespace boldloop
