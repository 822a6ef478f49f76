#include "plugins/sources/intake.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"

namespace boldloop {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

constexpr std::size_t kMaxOpenSeries = 8;
constexpr std::size_t kMaxRememberedNotices = 1000;

// How long a series' first volume waits for what may still come.
constexpr auto kWaitForSiblings = 100ms;     // Further echoes and slices.
constexpr auto kWaitForFirstFile = 500ms;    // A file numbered 0.
constexpr auto kWaitForTwin = 1s;            // The wanted half of a MoCo pair.
constexpr auto kWaitForListedEcho = 1500ms;  // An echo that the header promises.
constexpr auto kWaitForTr = 35s;
constexpr auto kTwinWindow = 10s;
// After this, even the same first volume begins a new run, as when a simulator is run twice.
constexpr auto kPauseBetweenRuns = 5s;

Clock::time_point came_time(const Piece& piece) {
  return Clock::time_point(Clock::duration(piece.came_time()));
}

}  // namespace

Intake::Intake(const SourceContext& context) : context_(context), timer_(context.loop) {}

void Intake::notify(NoticeKind kind, const std::string& detail) {
  if (said_.size() > kMaxRememberedNotices) said_.clear();
  if (said_.insert(detail).second) context_.listener.on_notice(kind, detail);
}

void Intake::post_notice(NoticeKind kind, std::string detail) {
  boost::asio::post(context_.loop, [this, kind, detail = std::move(detail)] {
    context_.listener.on_notice(kind, detail);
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

std::list<Intake::Entry>::iterator Intake::owner_of(const Piece& piece) {
  return std::ranges::find_if(entries_, [&](const Entry& each) { return each.series.owns(piece); });
}

std::list<Intake::Entry>::iterator Intake::continued_by(const Piece& piece) {
  return std::ranges::find_if(entries_, [&](const Entry& each) {
    return came_time(piece) - each.last_time < kWaitForTr && each.series.is_continued_by(piece);
  });
}

Intake::Entry& Intake::entry_for(const Piece& piece) {
  const Clock::time_point time = came_time(piece);
  auto found = owner_of(piece);
  if (found == entries_.end()) found = continued_by(piece);
  if (found != entries_.end() &&
      !found->series.is_restarted_by(piece, time - found->last_time > kPauseBetweenRuns))
    return *found;
  std::string run_id = fmt::format("{} #{:08x}", series_name(piece), piece.series() >> 32);
  if (found != entries_.end()) {
    run_id += fmt::format("-{}", ++restart_count_);
    entries_.erase(found);
  }
  if (entries_.size() == kMaxOpenSeries)
    entries_.erase(std::ranges::min_element(entries_, {}, &Entry::last_time));
  return entries_.emplace_front(
      Entry{{piece, context_.settings.scanner.echo}, run_id, Clock::now(), time, {}, {}, 0, ""});
}

void Intake::add(Piece piece, Clock::time_point time) {
  if (!is_of_a_run(piece)) {
    notify(NoticeKind::kIgnored, fmt::format("{}: {}.", series_name(piece), piece.skip_reason()));
    return;
  }
  piece.set_came_time(time.time_since_epoch().count());
  if (owner_of(piece) != entries_.end() || continued_by(piece) == entries_.end()) {
    admit(std::move(piece));
    return;
  }
  newcomers_.emplace_back(Clock::now() + kWaitForSiblings, std::move(piece));
  review_soon();
}

void Intake::admit(Piece piece) {
  Entry& entry = entry_for(piece);
  entry.last_time = came_time(piece);
  if (entry.is_ignored) return;
  const bool is_of_first_volume = piece.image().index() == entry.series.identity().image().index();
  try {
    entry.series.add(std::move(piece));
  } catch (const InputError& error) {
    notify(NoticeKind::kBadSeries, fmt::format("{}: {}", entry.series.name(), error.what()));
  }
  // A series that must wait is left to the timer, so that each of its pieces costs little.
  if (entry.series.is_settled()) {
    deliver(entry);
  } else if (!is_timer_set_ || is_of_first_volume) {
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
    const double tr_s = std::max(later->tr_s, later->series.identity().image().tr_s());
    if (now - later->last_time < from_s(kOverAfterTrs * std::min(tr_s, kMaxTrSeconds)))
      return false;
  }
  const Series::Doubts doubts = entry.series.doubts();
  // A slice that comes again shows that the first volume is whole. Files that come in a burst and
  // out of order would teach a wrong numbering, so their gaps get time to fill.
  constexpr int kEnoughVolumes = 10;
  const bool has_gone_round =
      (doubts.volumes_begun > 1 && now - entry.last_time >= kWaitForSiblings) ||
      doubts.volumes_begun > kEnoughVolumes ||
      (doubts.volumes_begun > 2 && !entry.series.has_gaps());
  return (!doubts.slice_count || has_gone_round) &&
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
    notify(NoticeKind::kIgnored, fmt::format("{}: it came while the later {} was being scanned.",
                                             entry.series.name(), later->series.name()));
    return;
  }
  if (has_twin(entry)) {
    entry.is_ignored = true;
    notify(NoticeKind::kIgnored,
           fmt::format("{}: it is the other half of a MoCo pair; scanner.moco chooses.",
                       entry.series.name()));
    return;
  }
  try {
    entry.series.settle();
  } catch (const InputError& error) {
    entry.is_ignored = true;
    notify(NoticeKind::kBadSeries, fmt::format("{}: {}", entry.series.name(), error.what()));
    return;
  }
  if (const std::string doubt = entry.series.numbering_doubt(); !doubt.empty())
    notify(NoticeKind::kBadSeries, fmt::format("{}: {}", entry.series.name(), doubt));
  deliver(entry);
}

void Intake::review() {
  for (Entry& entry : std::views::reverse(entries_)) {
    if (entry.is_ignored) continue;
    const bool may_wait = Clock::now() - entry.last_time < kWaitForTr;
    if (entry.series.is_settled()) {
      release(entry, may_wait);
    } else if (is_ripe(entry, Clock::now())) {
      settle(entry);
    } else if (may_wait) {
      review_soon();
    }
  }
}

void Intake::review_soon() {
  if (std::exchange(is_timer_set_, true)) return;
  timer_.expires_after(20ms);
  timer_.async_wait([this](boost::system::error_code error) {
    if (error) return;
    is_timer_set_ = false;
    for (; !newcomers_.empty() && newcomers_.front().first <= Clock::now(); newcomers_.pop_front())
      admit(std::move(newcomers_.front().second));
    if (!newcomers_.empty()) review_soon();
    review();
  });
}

// The first volumes fix the run's TR, and each later one must keep to it.
double Intake::run_tr_s(Entry& entry, int index) const {
  if (context_.settings.run.tr_s > 0) return context_.settings.run.tr_s;
  entry.clock.check_header(index);  // One odd header costs only its own volume.
  try {
    if (entry.tr_problem.empty() && entry.tr_s == 0) {
      entry.tr_s = entry.clock.tr_s();
      entry.tr_doubt_s = entry.clock.doubt_s(entry.tr_s);
    } else if (entry.tr_problem.empty()) {
      entry.clock.check(index, entry.tr_s);
    }
  } catch (const InputError& error) {
    entry.tr_problem = error.what();
  }
  if (!entry.tr_problem.empty()) throw InputError("{}", entry.tr_problem);
  if (const std::string remark = entry.has_remarked ? "" : entry.clock.remark(entry.tr_s);
      !remark.empty()) {
    entry.has_remarked = true;
    spdlog::warn("{}: {}", entry.series.name(), remark);
  }
  return entry.tr_s;
}

void Intake::deliver(Entry& entry) {
  for (Series::WholeVolume& volume : entry.series.take_whole()) {
    entry.clock.add(volume.index, volume.pieces);
    entry.held.push_back(std::move(volume));
  }
  release(entry, context_.settings.run.tr_s <= 0 && entry.tr_s == 0);
}

void Intake::release(Entry& entry, bool may_wait) {
  if (entry.held.empty()) return;
  if (may_wait && !entry.clock.can_tell(to_ms(Clock::now() - entry.last_time) / 1000)) {
    review_soon();
    return;
  }
  const Piece& identity = entry.series.identity();
  for (auto& [index, pieces] : std::exchange(entry.held, {})) {
    Arrival arrival{
        .run_id = entry.run_id,
        .index = index,
        .volume = {},
        .time = std::ranges::max(pieces | std::views::transform(came_time)),
        .expected_count = static_cast<int>(
            std::min<unsigned>(pieces.front().image().expected_count(), kMaxRunVolumes)),
        .origin = (identity.vendor().empty() ? "" : identity.vendor() + " ") + identity.format(),
        .acquired_s = entry.clock.acquired_s(index)};
    try {
      arrival.tr_s = run_tr_s(entry, index);
      arrival.tr_doubt_s = entry.tr_doubt_s;
    } catch (const InputError& error) {
      arrival.tr_s = entry.tr_s > 0 ? entry.tr_s : identity.image().tr_s();
      arrival.tr_problem = error.what();
      notify(NoticeKind::kMismatch, fmt::format("{}: {}", entry.series.name(), error.what()));
    }
    try {
      arrival.volume = build_volume(std::move(pieces));
    } catch (const InputError& error) {
      notify(NoticeKind::kBadSeries, fmt::format("{}: {}", entry.series.name(), error.what()));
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
