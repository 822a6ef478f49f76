#include "session/live/session.h"

#include <spdlog/spdlog.h>

#include <ranges>

#include "base/error.h"

namespace boldloop {
namespace {

// Past this, a run goes ahead with the model that there is.
constexpr std::size_t kMaxBytesAwaitingModel = std::size_t{1} << 30;

}  // namespace

Session::Session(Study study, const Post& post)
    : study_(std::move(study)),
      ledger_(study_, post),
      modeller_(study_, ledger_, post, [this] { release_waiting(); }) {
  if (study_.first_model) {
    const PlannedRun first = study_.planned(1);
    const auto events = study_.events_for(first, study_.first_model->tr_s);
    const Decoder decoder(*study_.first_model, study_.settings, events,
                          first.events == PlannedRun::kMarkers);
    decoder.introduce(events);
    first_baseline_ = name_of(decoder.baseline());
  }
  const RunHistory* last = ledger_.history().run();
  if (last == nullptr) return;
  spdlog::info("resuming {} after volume {} of run {}", study_.settings.session.folder.string(),
               last->answered_count - 1, last->number);
  if (study_.planned(ledger_.history().next_planned_run()).type == kUnplannedRun && last->close)
    spdlog::warn(
        "this session's plan is finished. For another participant or day, choose a new "
        "session.folder.");
  // Even one that has ended, so that volumes which come again are known for its own.
  live_ = std::make_unique<LiveRun>(study_, ledger_, modeller_);
}

void Session::start(Sinks sinks) {
  ledger_.open_sinks(std::move(sinks));
  const RunHistory* last = ledger_.history().run();
  if (live_ &&
      (last->is_stopped || std::cmp_equal(last->volume_count, last->begin.planned_volumes())) &&
      last->volume_count > 0)
    live_->close();
  modeller_.review();
}

std::optional<double> Session::resume_from_unix_time_s() const {
  constexpr double kSlackSeconds = 5;
  const History& history = ledger_.history();
  if (!ledger_.follows_crash()) return std::nullopt;
  if (history.runs.empty()) return history.began_unix_time_s;
  return std::max(history.began_unix_time_s,
                  history.runs.back().begin.arrival_unix_time_s() - kSlackSeconds);
}

void Session::on_volume(Arrival arrival) {
  arrival.volume.grid = configured_grid(arrival.volume.grid, study_.settings);
  admit(arrival);
}

void Session::admit(Arrival& arrival) {
  if (waiting_.empty()) {
    if (is_of_earlier_run(arrival)) return;
    if (live_ && live_->owns(arrival)) {
      live_->offer(arrival);
      return;
    }
    // A stray image must not end a run that is going well.
    if (const std::string mismatch =
            live_ && ledger_.history().is_running() ? live_->find_mismatch(arrival) : "";
        !mismatch.empty()) {
      refuse(ledger_, arrival, name_of(Status::kMismatch), mismatch);
      return;
    }
    end_run();
  }
  // Waiting makes a few volumes late. Not waiting would leave the run's model to chance.
  const bool must_wait = modeller_.is_training() && waiting_bytes_ < kMaxBytesAwaitingModel;
  if (must_wait || !waiting_.empty()) {
    waiting_bytes_ += arrival.volume.bytes.size();
    waiting_.emplace_back([this, kept = std::move(arrival)]() mutable { admit(kept); });
    if (!must_wait) release_waiting();
    return;
  }

  try {
    const auto model = modeller_.model(ledger_.history().next_model());
    begin_run(arrival, model ? model->tr_s : checked_tr_s(arrival.tr_s, study_.settings.run.tr_s));
  } catch (const InputError& error) {
    refuse(ledger_, arrival, name_of(Status::kMismatch), error.what());
    return;
  }
  live_->offer(arrival);
}

void Session::release_waiting() {
  if (!modeller_.is_training()) waiting_bytes_ = 0;
  for (const auto& work : std::exchange(waiting_, {})) work();
}

bool Session::is_of_earlier_run(const Arrival& arrival) {
  const auto& runs = ledger_.history().runs;
  if (runs.empty() || runs.back().begin.run_id() == arrival.run_id) return false;
  const auto earlier = runs | std::views::reverse;
  const auto run = std::ranges::find(
      earlier, arrival.run_id,
      [](const RunHistory& each) -> const std::string& { return each.begin.run_id(); });
  if (run == earlier.end()) return false;
  if (ledger_.was_resumed() && arrival.index < run->answered_count) {
    arrival.acknowledge("duplicate", "");
  } else {
    refuse(ledger_, arrival, "late", "a newer run has begun. Send one run at a time.");
  }
  return true;
}

void Session::begin_run(const Arrival& arrival, double tr_s) {
  const History& history = ledger_.history();
  const int number = history.next_planned_run();
  const PlannedRun planned = study_.planned(number);
  const auto& plan = study_.settings.session.runs;
  pb::Record record;
  pb::RunBegin& begin = *record.mutable_run_begin();
  begin.set_run_id(arrival.run_id);
  begin.set_planned_run(number <= std::ssize(plan) ? number : 0);
  begin.set_type(planned.type);
  begin.set_tr_s(tr_s);
  begin.set_follows_markers(planned.events == PlannedRun::kMarkers);
  begin.set_model(history.next_model());
  begin.set_target(history.target.value_or(planned.target));
  begin.set_threshold(history.next_threshold());
  begin.set_planned_volumes(planned.volumes > 0 ? planned.volumes : arrival.expected_count);
  begin.set_arrival_unix_time_s(unix_time_s(arrival.time));
  const auto earlier_feedback_count =
      plan.empty() ? std::ranges::count_if(history.runs, &RunHistory::is_kept)
                   : std::ranges::count(plan | std::views::take(number - 1), kFeedbackRun,
                                        &PlannedRun::type);
  for (const double signal : study_.donor_signal(static_cast<int>(earlier_feedback_count)))
    begin.add_donor_signal(signal);
  std::optional<Events> events;
  try {
    events = study_.events_for(planned, tr_s);
  } catch (const InputError& error) {
    ledger_.notify("no_schedule", error.what());
  }
  for (const Event& event : events.value_or(Events{}).list) to_proto(event, *begin.add_events());
  ledger_.record(std::move(record));
  live_ = std::make_unique<LiveRun>(study_, ledger_, modeller_);
  spdlog::info("run {} began (\"{}\"){}", history.runs.size(), arrival.run_id,
               number > std::ssize(plan) ? ""
                                         : fmt::format(" as planned run {} of {}, {}", number,
                                                       plan.size(), planned.type));
  if (const Decoder* decoder = live_->decoder().decoder(); decoder != nullptr && !plan.empty())
    decoder->introduce(events);
  if (planned.type == kUnplannedRun)
    ledger_.notify("unplanned",
                   "the plan has no more runs, so this one is recorded but earns no feedback. "
                   "boldloop ctl start chooses a planned run for the next scan.");
}

void Session::on_run_end(const std::string& run_id, int volume_count) {
  if (!waiting_.empty()) {
    waiting_.emplace_back([this, run_id, volume_count] { on_run_end(run_id, volume_count); });
  } else if (live_ && run_id == live_->run_id()) {
    end_run(volume_count);
  }
}

void Session::end_run(int volume_count) {
  if (live_) live_->finish(volume_count);
  live_.reset();
}

void Session::pause() {
  ledger_.leave_run();
  if (live_) live_->close();
  pb::ControlRequest shutdown;
  shutdown.set_action("shutdown");
  record(shutdown);
}

std::optional<Clock::time_point> Session::deadline() const {
  return live_ ? live_->deadline() : std::nullopt;
}

void Session::pass_time(Clock::time_point now) {
  ledger_.watch_clock();
  if (live_) live_->pass_time(now);
}

}  // namespace boldloop
