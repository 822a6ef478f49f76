#include "session/live/session.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <ranges>

#include "base/error.h"
#include "session/setup/correction.h"
#include "session/setup/preflight.h"

namespace boldloop {
namespace {

// Where no plan gives it a place, a run is the next of those that have counted.
std::size_t count_earlier_feedback(const SessionPlan& plan, const History& history, int place) {
  if (plan.size() == 0) return std::ranges::count_if(history.runs, &RunHistory::is_kept);
  return std::ranges::count_if(plan.runs(), [&](const RunPlan& run) {
    return run.type == RunType::kFeedback && run.place < place;
  });
}

}  // namespace

Session::Session(Study study, Surroundings surroundings)
    : study_(std::move(study)),
      surroundings_(std::move(surroundings)),
      recorder_(study_.settings.session.folder, surroundings_),
      publisher_(recorder_, surroundings_),
      correction_(about(study_.settings.session.folder.string(),
                        [&] { return find_correction(history(), study_); })),
      models_(study_, record_opening(), publisher_),
      trainer_(study_, recorder_, publisher_, models_, [this](std::function<void()> job) {
        surroundings_.post([this, job = std::move(job)] {
          job();
          reviewed_change_count_ = -1;
          review();
        });
      }) {
  if (study_.first_model) {
    const Outlook first = outlook();
    Decoder(*study_.first_model, study_.settings, first.events,
            {.awaits_events = first.run.follows_markers})
        .introduce(first.events);
  }
  if (study_.script)
    script_ = std::make_unique<ScriptRunner>(study_, *study_.script, recorder_, publisher_, models_,
                                             surroundings_.post);
  outlook_ = outlook();
  const RunHistory* last = history().run();
  if (last == nullptr) return;
  spdlog::info("resuming {} after volume {} of run {}", study_.settings.session.folder.string(),
               last->answered_count - 1, last->number);
  if (outlook_.run.type == RunType::kUnplanned && last->close)
    spdlog::warn(
        "this session's plan is finished. For another participant or day, choose a new "
        "session.folder.");
  // Even one that has ended, so that volumes which come again are known for its own.
  live_ = std::make_unique<LiveRun>(study_, surroundings_, recorder_, publisher_, models_,
                                    script_.get());
}

Recorder& Session::record_opening() {
  if (correction_) {
    pb::Record record;
    *record.mutable_correction() = *correction_;
    recorder_.record(std::move(record));
  }
  pb::Record record;
  pb::Opening& opening = *record.mutable_opening();
  opening = study_.opening;
  if (has_had_feedback(history())) opening.set_arm(history().opening().arm());
  opening.set_version(BOLDLOOP_VERSION);
  opening.set_format(kJournalFormat);
  opening.mutable_user_settings()->insert(study_.user.begin(), study_.user.end());
  const Assignments effective = all_settings(study_.settings);
  opening.mutable_settings()->insert(effective.begin(), effective.end());
  recorder_.record(std::move(record));
  return recorder_;
}

void Session::start() {
  recorder_.begin_writing([this](const std::string& problem) { report_disk(problem); });
  is_started_ = true;
  if (correction_ && !history().runs.empty())
    publisher_.notify(
        NoticeKind::kCorrected,
        fmt::format("the config has changed: {}.{}", fmt::join(correction_->changes(), "; "),
                    correction_->voids_models()
                        ? " Models are made again from the recorded volumes, with these settings."
                        : ""));
  if (recorder_.has_lost_records())
    publisher_.notify(
        NoticeKind::kDamaged,
        "the disk has lost some of the journal, which may have been a command or a model. "
        "Check the runs and the model in boldloop ctl status before the next scan.");
  const int place = history().next_planned_run();
  for (const auto& [kind, detail] : {std::pair(NoticeKind::kBadPlan, lack_of_blocks(study_, place)),
                                     {NoticeKind::kBaseline, lack_of_rest(study_, place)}}) {
    if (!detail.empty()) publisher_.notify(kind, detail);
  }
  const RunHistory* last = history().run();
  if (live_ && last->volume_count > 0 &&
      (last->is_stopped || std::cmp_equal(last->volume_count, last->begin.planned_volumes())))
    live_->close();
  review();
}

void Session::report_disk(const std::string& problem) {
  if (problem.empty()) {
    publisher_.notify(NoticeKind::kRecording, "the session is on disk again.");
    return;
  }
  publisher_.notify(
      NoticeKind::kDiskFull,
      fmt::format("the session cannot be recorded ({}). Feedback goes on, and up to {} "
                  "GiB wait in memory. Free some space before stopping the daemon.",
                  problem, JournalWriter::kMaxWaitingBytes >> 30));
}

Outlook Session::outlook(double tr_s) {
  const auto model = models_.next();
  if (model) tr_s = model->tr_s;
  return look_ahead(study_, history(), model.get(), tr_s > 0 ? tr_s : study_.plan.known_tr_s());
}

// Every way in ends here.
void Session::review() {
  if (!is_started_) return;
  if (!newcomers_.is_empty() && (!live_ || live_->has_given_way())) {
    end_run();
    release(newcomers_);
  }
  do_what_is_due();
  if (script_) script_->review();
  if (awaiting_model_.is_empty() || (trainer_.is_training() && !awaiting_model_.is_full())) return;
  is_done_waiting_ = trainer_.is_training();
  release(awaiting_model_);
  do_what_is_due();
}

void Session::do_what_is_due() {
  if (std::exchange(reviewed_change_count_, history().change_count) == history().change_count)
    return;
  publisher_.end_run_if_over();
  try {
    if (!history().is_running()) models_.revise();
  } catch (const InputError& error) {
    publisher_.notify(NoticeKind::kNoModel, fmt::format("the old regions stay: {}", error.what()));
  }
  trainer_.review();
  outlook_ = history().is_running() || trainer_.is_training() ? Outlook() : outlook();
}

void Session::on_volume(Arrival arrival) {
  arrival.volume.grid = configured_grid(arrival.volume.grid, study_.settings);
  take(std::move(arrival));
  review();
}

void Session::on_run_end(const std::string& run_id, int volume_count) {
  take(Backlog::RunEnd{run_id, volume_count});
  review();
}

void Session::take(Backlog::Item item) {
  if (!awaiting_model_.is_empty()) {
    awaiting_model_.add(std::move(item));
  } else if (auto* arrival = std::get_if<Arrival>(&item)) {
    admit(std::move(*arrival));
  } else if (const auto& end = std::get<Backlog::RunEnd>(item);
             live_ && end.run_id == live_->run_id()) {
    end_run(end.volume_count);
  } else if (!newcomers_.is_empty()) {
    newcomers_.add(std::move(item));
  }
}

void Session::release(Backlog& backlog) {
  for (Backlog::Item& item : backlog.take()) take(std::move(item));
}

void Session::turn_away(Backlog& backlog, std::string_view cause) {
  if (backlog.is_empty()) return;
  for (Backlog::Item& item : backlog.take()) {
    if (auto* arrival = std::get_if<Arrival>(&item))
      publisher_.refuse(std::move(*arrival), NoticeKind::kMismatch, cause);
  }
}

void Session::admit(Arrival arrival) {
  constexpr std::string_view kIsStray =
      "it is of another protocol than the run that was going on. Send one series at a time.";
  if (is_of_earlier_run(arrival)) return;
  if (live_ && live_->owns(arrival)) {
    turn_away(newcomers_, kIsStray);
    live_->offer(std::move(arrival));
    return;
  }
  // A stray image must not end a run that is going well.
  if (const std::string mismatch =
          live_ && history().is_running() ? live_->find_mismatch(arrival) : "";
      !mismatch.empty()) {
    if (live_->may_be_stray() && !newcomers_.is_full()) {
      newcomers_.add(std::move(arrival));
    } else {
      publisher_.refuse(std::move(arrival), NoticeKind::kMismatch, mismatch);
    }
    return;
  }
  turn_away(newcomers_, kIsStray);
  end_run();
  do_what_is_due();
  if (script_) script_->review();
  // Waiting makes a few volumes late. Not waiting would leave the run's model to chance.
  if (!std::exchange(is_done_waiting_, false) && trainer_.is_training()) {
    awaiting_model_.add(std::move(arrival));
    return;
  }
  try {
    begin_run(arrival);
  } catch (const InputError& error) {
    publisher_.refuse(std::move(arrival), NoticeKind::kMismatch, error.what());
    return;
  }
  live_->offer(std::move(arrival));
}

bool Session::is_of_earlier_run(Arrival& arrival) {
  const Runs& runs = history().runs;
  if (runs.empty() || runs.back().begin.run_id() == arrival.run_id) return false;
  const auto earlier = runs | std::views::reverse;
  const auto run = std::ranges::find(
      earlier, arrival.run_id,
      [](const RunHistory& each) -> const std::string& { return each.begin.run_id(); });
  if (run == earlier.end()) return false;
  if (recorder_.was_resumed() && arrival.index < run->answered_count) {
    arrival.acknowledge("duplicate", "");
  } else {
    publisher_.refuse(std::move(arrival), NoticeKind::kLate,
                      "a newer run has begun. Send one run at a time.");
  }
  return true;
}

void Session::begin_run(const Arrival& arrival) {
  const auto model = models_.next();
  const double tr_s = model ? model->tr_s : checked_tr_s(arrival.tr_s, study_.settings.run.tr_s);
  const Outlook ahead = outlook(tr_s);
  const RunPlan& run = ahead.run;
  pb::Record record;
  pb::RunBegin& begin = *record.mutable_run_begin();
  const std::size_t number = history().runs.size() + 1;
  begin.set_number(number);
  begin.set_run_id(arrival.run_id);
  begin.set_planned_run(run.place);
  begin.set_type(name_of(run.type));
  begin.set_tr_s(tr_s);
  begin.set_follows_markers(run.follows_markers);
  begin.set_model(history().next_model());
  begin.set_withholds_unfit(!history().is_accepted(begin.model()));
  begin.set_is_model_outdated(history().disowned_run_of(begin.model()) > 0);
  begin.set_target(run.target);
  begin.set_threshold(history().next_threshold());
  begin.set_planned_volumes(run.volumes > 0 ? run.volumes : arrival.expected_count);
  begin.set_arrival_unix_time_s(surroundings_.to_unix_time_s(arrival.time));
  for (const double signal :
       study_.arms.donor_signal(count_earlier_feedback(study_.plan, history(), run.place)))
    begin.add_donor_signal(signal);
  for (const Event& event : ahead.events.value_or(Events{}).list)
    to_proto(event, *begin.add_events());
  recorder_.record(std::move(record));
  live_ = std::make_unique<LiveRun>(study_, surroundings_, recorder_, publisher_, models_,
                                    script_.get());
  spdlog::info("run {} began (\"{}\"){}", number, arrival.run_id,
               run.place == 0 ? ""
                              : fmt::format(" as planned run {} of {}, {}", run.place,
                                            study_.plan.size(), name_of(run.type)));
  live_->introduce(ahead);
  if (script_) script_->review();
}

void Session::end_run(int volume_count) {
  if (live_) live_->finish(volume_count);
  live_.reset();
}

void Session::pause() {
  for (Backlog* backlog : {&newcomers_, &awaiting_model_})
    turn_away(*backlog, "the daemon was stopped before its run could begin. Scan that run again.");
  publisher_.leave_run();
  if (live_) live_->close();
  publisher_.end_run_if_over();
  record(request_to(Action::kShutdown));
}

std::optional<Clock::time_point> Session::deadline() const {
  return live_ ? live_->deadline() : std::nullopt;
}

void Session::pass_time() {
  recorder_.watch_clock();
  if (live_) live_->pass_time();
  review();
}

}  // namespace boldloop
