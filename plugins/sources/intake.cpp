#include "plugins/sources/intake.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"

namespace boldloop {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

constexpr std::size_t kMaxOpenSeries = 8;
constexpr std::size_t kMaxRememberedNotices = 1000;

// How long a series' first volume waits for what may still come. Later volumes never wait.
constexpr auto kWaitForSiblings = 100ms;     // Further echoes and slices.
constexpr auto kWaitForFirstFile = 500ms;    // A file numbered 0.
constexpr auto kWaitForTwin = 1s;            // The wanted half of a MoCo pair.
constexpr auto kWaitForListedEcho = 1500ms;  // An echo that the header promises.
constexpr auto kWaitForTr = 35s;
constexpr auto kTwinWindow = 10s;
// After this, even the same first volume begins a new run, as when a simulator is run twice.
constexpr auto kPauseBetweenRuns = 5s;

}  // namespace

Intake::Intake(const SourceContext& context) : context_(context), timer_(context.loop) {}

void Intake::notify(std::string_view status, const std::string& detail) {
  if (said_.size() > kMaxRememberedNotices) said_.clear();
  if (said_.insert(detail).second) context_.listener.on_notice(status, detail);
}

void Intake::post_notice(std::string status, std::string detail) {
  boost::asio::post(context_.loop, [this, status = std::move(status), detail = std::move(detail)] {
    context_.listener.on_notice(status, detail);
  });
}

void Intake::post(Pieces pieces, Clock::time_point time, const std::stop_token& stop) {
  while (!room_.try_acquire_for(50ms)) {
    if (stop.stop_requested()) return;
  }
  boost::asio::post(context_.loop, [this, pieces = std::move(pieces), time]() mutable {
    for (Piece& piece : pieces) add(std::move(piece), time);
    room_.release();
  });
}

Intake::Entry& Intake::entry_for(const Piece& piece, Clock::time_point time) {
  const auto found =
      std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.series.owns(piece); });
  std::string run_id = fmt::format("{} #{:08x}", series_name(piece), piece.series() >> 32);
  if (found != entries_.end()) {
    if (!found->series.is_restarted_by(piece, time - found->last_time > kPauseBetweenRuns))
      return *found;
    run_id += fmt::format("-{}", ++restart_count_);
    entries_.erase(found);
  }
  if (entries_.size() == kMaxOpenSeries)
    entries_.erase(std::ranges::min_element(entries_, {}, &Entry::last_time));
  return entries_.emplace_front(
      Entry{{piece, context_.settings.scanner.echo}, run_id, Clock::now(), time, {}});
}

void Intake::add(Piece piece, Clock::time_point time) {
  if (!piece.has_image()) {
    notify("ignored", fmt::format("{}: {}.", series_name(piece), piece.skip_reason()));
    return;
  }
  Entry& entry = entry_for(piece, time);
  entry.last_time = time;
  if (entry.is_ignored) return;
  if (!entry.series.is_settled()) entry.gathered_times[piece.image().index()] = time;
  try {
    entry.series.add(std::move(piece));
  } catch (const InputError& error) {
    notify("bad_series", fmt::format("{}: {}", entry.series.name(), error.what()));
  }
  // A series that must wait is left to the timer, so that each of its pieces costs little.
  if (entry.series.is_settled()) {
    deliver(entry);
  } else if (!is_timer_set_ || entry.gathered_times.size() == 1) {
    review();
  }
}

bool Intake::is_unwanted_half(const Entry& entry) const {
  return entry.series.identity().is_moco() != (context_.settings.scanner.moco == "corrected");
}

bool Intake::is_ripe(const Entry& entry, Clock::time_point now) const {
  const auto age = now - entry.first_time;
  if ((entry.series.identity().may_have_more_echoes() && age < kWaitForSiblings) ||
      (is_unwanted_half(entry) && age < kWaitForTwin))
    return false;
  if (const Entry* later = later_series(entry)) {
    constexpr double kOverAfterTrs = 1.5;
    if (later->last_time > entry.first_time) return true;
    if (now - later->last_time <
        from_s(kOverAfterTrs * std::min(later->series.tr_s(), kMaxTrSeconds)))
      return false;
  }
  const Series::Doubts doubts = entry.series.doubts();
  // A slice that comes again shows that the first volume is whole.
  const bool has_gone_round =
      doubts.volumes_begun > 2 ||
      (doubts.volumes_begun == 2 && now - entry.last_time >= kWaitForSiblings);
  const bool knows_tr = !doubts.tr || context_.settings.run.tr_s > 0 || age >= kWaitForTr;
  return knows_tr && (!doubts.slice_count || has_gone_round) &&
         (!doubts.echo_count || age >= kWaitForListedEcho) &&
         (!doubts.first_number || age >= kWaitForFirstFile);
}

// The busiest series with a higher number. While that goes on, this one is an old one sent again.
const Intake::Entry* Intake::later_series(const Entry& entry) const {
  const Piece& own = entry.series.identity();
  const Entry* later = nullptr;
  for (const Entry& other : entries_) {
    const Piece& its = other.series.identity();
    const bool is_later = other.series.is_settled() && its.is_moco() == own.is_moco() &&
                          own.series_number() > 0 && its.series_number() > own.series_number();
    if (is_later && (later == nullptr || other.last_time > later->last_time)) later = &other;
  }
  return later;
}

// The scanner numbers the corrected series after its original.
bool Intake::has_twin(const Entry& entry) const {
  const Piece& own = entry.series.identity();
  return std::ranges::any_of(entries_, [&](const Entry& other) {
    const Piece& its = other.series.identity();
    const int later_by = own.is_moco() ? own.series_number() - its.series_number()
                                       : its.series_number() - own.series_number();
    const bool is_preferred = other.series.is_settled() || !is_unwanted_half(other);
    return its.is_moco() != own.is_moco() && !other.is_ignored && is_preferred && later_by >= 0 &&
           entry.first_time - other.last_time < kTwinWindow;
  });
}

void Intake::settle(Entry& entry) {
  if (const Entry* later = later_series(entry);
      later != nullptr && later->last_time > entry.first_time) {
    entry.is_ignored = true;
    notify("ignored", fmt::format("{}: it came while the later {} was being scanned.",
                                  entry.series.name(), later->series.name()));
    return;
  }
  if (has_twin(entry)) {
    entry.is_ignored = true;
    notify("ignored", fmt::format("{}: it is the other half of a MoCo pair; scanner.moco chooses.",
                                  entry.series.name()));
    return;
  }
  try {
    entry.series.settle();
  } catch (const InputError& error) {
    entry.is_ignored = !entry.series.is_settled();
    notify("bad_series", fmt::format("{}: {}", entry.series.name(), error.what()));
  }
  if (const std::string doubt = entry.series.numbering_doubt(); !doubt.empty())
    notify("bad_series", doubt);
  deliver(entry);
  entry.gathered_times.clear();
}

void Intake::review() {
  bool has_waiting = false;
  for (Entry& entry : std::views::reverse(entries_)) {
    if (entry.is_ignored || entry.series.is_settled()) continue;
    if (is_ripe(entry, Clock::now())) {
      settle(entry);
    } else if (Clock::now() - entry.last_time < kWaitForTr) {
      has_waiting = true;
    }
  }
  if (!has_waiting || std::exchange(is_timer_set_, true)) return;
  timer_.expires_after(20ms);
  timer_.async_wait([this](boost::system::error_code error) {
    if (error) return;
    is_timer_set_ = false;
    review();
  });
}

void Intake::deliver(Entry& entry) {
  const Piece& identity = entry.series.identity();
  for (auto& [index, pieces] : entry.series.take_whole()) {
    const Piece& first = pieces.front();
    const auto gathered = entry.gathered_times.find(first.image().index());
    Arrival arrival{
        .run_id = entry.run_id,
        .index = index,
        .tr_s = first.tr_comes_later() || first.image().tr_s() == 0 ? entry.series.tr_s()
                                                                    : first.image().tr_s(),
        .volume = {},
        .time = gathered == entry.gathered_times.end() ? entry.last_time : gathered->second,
        .expected_count =
            static_cast<int>(std::min<unsigned>(first.image().expected_count(), kMaxRunVolumes)),
        .origin = (identity.vendor().empty() ? "" : identity.vendor() + " ") + identity.format()};
    if (first.has_acquired_s()) arrival.acquired_s = first.acquired_s();
    try {
      arrival.volume = build_volume(std::move(pieces));
    } catch (const InputError& error) {
      notify("bad_series", fmt::format("{}: {}", entry.series.name(), error.what()));
      continue;
    }
    context_.listener.on_volume(std::move(arrival));
  }
}

void Intake::finish(std::uint64_t series) {
  const auto entry = std::ranges::find(
      entries_, series, [](const Entry& each) { return each.series.identity().series(); });
  if (entry == entries_.end()) return;
  if (!entry->is_ignored && !entry->series.is_settled()) settle(*entry);
  context_.listener.on_run_end(entry->run_id, 0);
  entries_.erase(entry);
}

}  // namespace boldloop
