#include "plugins/formats/series_clock.h"

#include <bit>

#include "base/error.h"
#include "base/settings.h"

namespace boldloop {
namespace {

constexpr std::string_view kStateTr = "State the right one with --set run.tr_s=SECONDS.";

// TRs are prescribed as round numbers, so this is the likeliest within the doubt.
double roundest(const Ticks::Line& line) {
  for (int decimals = 0; decimals < 6; ++decimals) {
    const double scale = std::pow(10, decimals), tr_s = std::round(line.tr_s * scale) / scale;
    if (std::abs(tr_s - line.tr_s) < (line.is_exact ? 1e-5 : 0.99 * line.doubt_s)) return tr_s;
  }
  return line.tr_s;
}

// The earliest of a volume's times, if each of its pieces has one.
std::optional<double> start_of(const Pieces& volume, bool (Piece::*has_time)() const,
                               double (Piece::*time_s)() const) {
  if (!std::ranges::all_of(volume, has_time)) return std::nullopt;
  double start_s = (volume.front().*time_s)();
  for (const Piece& piece : volume)
    start_s = std::min(start_s, near_in_the_day((piece.*time_s)(), start_s));
  return start_s;
}

}  // namespace

void SeriesClock::add(int index, const Pieces& volume) {
  const Piece& first = volume.front();
  const double tr_s = first.image().tr_s();
  if (volume_count_++ == 0) kind_ = first.tr_kind();
  if (header_tr_s_ == 0) header_tr_s_ = tr_s;
  if (problem_.empty()) problem_ = first.tr_problem();
  if (kind_ != Piece::UNUSABLE && tr_s != 0 && std::abs(tr_s - header_tr_s_) > 1e-3)
    odd_trs_s_.emplace(index, tr_s);

  const auto timer_s = start_of(volume, &Piece::has_timer_s, &Piece::timer_s);
  if (timer_s) timer_.add(index, *timer_s);
  may_hide_delay_ = first.may_hide_delay() && volume_count_ > 1;
  const auto time_s = start_of(volume, &Piece::has_acquired_s, &Piece::acquired_s);
  if (!time_s) return;
  const auto& earlier = time_of_day_.times_s();
  time_of_day_.add(index,
                   earlier.empty() ? *time_s : near_in_the_day(*time_s, earlier.begin()->second));
  is_time_of_day_coarse_ = first.is_clock_coarse();
  // The time of day may be the series' start throughout, as GE's is, so the timer counts on.
  if (timer_s && !timer_start_s_)
    timer_start_s_ = *time_s - (first.vendor() == "GE" ? 0 : *timer_s);
}

bool SeriesClock::can_tell(double silence_s) const {
  constexpr int kMostToWaitFor = 5;
  const bool has_clock = !timer_.times_s().empty() || !time_of_day_.times_s().empty();
  if ((kind_ == Piece::STATED && is_plausible_tr(header_tr_s_)) || !has_clock ||
      volume_count_ >= kMostToWaitFor)
    return true;
  const Ticks& clock = ticks();
  if (!clock.advances()) return volume_count_ > 2;
  // An interval that is not a round number may have jitter, or have been rounded, as 0.725 is to
  // 0.73. That takes a few volumes to show.
  const auto [tr_s, doubt_s, is_exact] = clock.line();
  const bool is_fine = clock.step_s() <= 0.001;
  const bool is_round = is_fine
                            ? is_multiple(tr_s, 0.005) || volume_count_ > 2
                            : is_multiple(tr_s, 0.05) && doubt_s / 2 <= kTrToleranceShare * tr_s;
  const bool is_stated = std::abs(tr_s - header_tr_s_) <= kTrToleranceShare * tr_s;
  return (is_exact && is_round && !is_coarse()) || is_stated || silence_s > 2 * tr_s;
}

std::optional<double> SeriesClock::judge(double stated_s, Piece::TrKind kind) const {
  const Ticks& clock = ticks();
  if (!clock.advances()) return kind == Piece::UNUSABLE ? 0 : stated_s;
  const Ticks::Line line = clock.line();
  const bool is_sound =
      is_plausible_tr(line.tr_s) && clock.keeps_to(line.tr_s) &&
      (line.doubt_s <= 2 * kTrToleranceShare * line.tr_s || (line.is_exact && !is_coarse()));
  // It takes more to overrule a header of a kind that is usually right.
  const bool is_trusted = kind == Piece::STATED && is_plausible_tr(stated_s);
  const double excess_s = std::abs(line.tr_s - stated_s) - (kTrToleranceShare * stated_s);
  const std::size_t count = clock.times_s().size();
  if (clock.keeps_to(stated_s) && (is_sound || kind != Piece::UNUSABLE)) {
    const bool is_overruled = is_sound && (is_trusted ? count > 3 && excess_s > 3 * line.doubt_s
                                                      : excess_s > line.doubt_s);
    return is_overruled ? roundest(line) : stated_s;
  }
  if (is_sound && (!is_trusted || count > 2)) return roundest(line);
  return std::nullopt;
}

void SeriesClock::refuse(double stated_s) const {
  throw InputError("its TR is given as {:g} s, but by its clock the volumes are {} apart. {}",
                   stated_s, ticks().intervals(), kStateTr);
}

void SeriesClock::check_header(int index) const {
  if (!odd_trs_s_.contains(index)) return;
  throw InputError("its TR changes from {:g} s to {:g} s at volume {} (from 0). {}", header_tr_s_,
                   odd_trs_s_.at(index), index, kStateTr);
}

double SeriesClock::tr_s() const {
  if (!problem_.empty()) throw InputError("{}", problem_);
  if (!odd_trs_s_.empty()) check_header(odd_trs_s_.begin()->first);
  const auto judged_s = judge(header_tr_s_, kind_);
  if (!judged_s) refuse(header_tr_s_);
  return *judged_s;
}

double SeriesClock::doubt_s(double tr_s) const {
  return tr_s != header_tr_s_ && ticks().advances() ? ticks().line().doubt_s : 0;
}

void SeriesClock::check(int index, double stated_s) const {
  if (!problem_.empty()) throw InputError("{}", problem_);
  const Ticks& clock = ticks();
  if (!clock.advances()) return;
  // All the ticks are weighed only when their number has doubled, so that a volume's cost is flat.
  if (!clock.keeps_to(stated_s, index) ||
      (std::has_single_bit(clock.times_s().size()) && judge(stated_s, Piece::STATED) != stated_s))
    refuse(stated_s);
}

std::string SeriesClock::remark(double tr_s) const {
  if (tr_s != header_tr_s_ && is_plausible_tr(header_tr_s_)) {
    return tr_s > 0
               ? fmt::format("using a TR of {:g} s, by its clock, though its header gives {:g} s.",
                             tr_s, header_tr_s_)
               : fmt::format("the TR of {:g} s in its header is one shot's, and it has no clock.",
                             header_tr_s_);
  }
  const Ticks& clock = ticks();
  if (may_hide_delay_ && !clock.advances()) {
    return fmt::format(
        "it has neither GE's private fields nor a clock, so a delay between volumes would not show "
        "in its TR of {:g} s. If the scan had one, state the true TR with --set run.tr_s=SECONDS.",
        tr_s);
  }
  if (!clock.advances() ||
      std::abs(clock.mean_step_s() - tr_s) * clock.span() <= (tr_s / 2) + clock.step_s())
    return "";
  return fmt::format(
      "by its clock the volumes are {:.5g} s apart, which has added up to over half its TR of {:g} "
      "s. Unless the events were timed by the volumes, state that TR with --set run.tr_s=SECONDS.",
      clock.mean_step_s(), tr_s);
}

std::optional<double> SeriesClock::acquired_s(int index) const {
  const Ticks& clock = ticks();
  const auto tick = clock.times_s().find(index);
  const auto start_s = timer_.advances() ? timer_start_s_ : 0;
  if (!clock.advances() || tick == clock.times_s().end() || !start_s) return std::nullopt;
  return near_in_the_day(*start_s + tick->second, 43'200);
}

}  // namespace boldloop
