#include "session/live/ledger.h"

#include <spdlog/spdlog.h>

#include "base/error.h"
#include "session/responder.h"

namespace boldloop {
namespace {

// Addresses, files' places and the runs to come leave recorded results as they are.
bool may_change_on_resuming(std::string_view key) {
  const auto is_under = [&](std::string_view start) { return key.starts_with(start); };
  if (key == "session.participant" || key == "session.unsaved_triggers") return false;
  return std::ranges::any_of(std::array{"session.", "serve.", "network.", "plugins.", "events.",
                                        "feedback.target", "feedback.regions", "feedback.display",
                                        "trial.allocation", "trial.donor", "trial.control_regions"},
                             is_under);
}

void check_same_study(const History& history, const Study& study) {
  const Settings recorded = with({}, history.user_settings());
  const Assignments before = all_settings(recorded);
  for (const auto& [key, value] : changes(recorded, with({}, study.user))) {
    if (may_change_on_resuming(key)) continue;
    throw InputError(
        "holds a session with {} = {}, not {}. Use its own config to resume it, or choose another "
        "folder.",
        key, before.at(key), value);
  }
  if (history.opening.is_blind() != study.opening.is_blind() ||
      history.opening.day() != study.opening.day())
    throw InputError(
        "holds a session with another trial.allocation or session.previous. Use its own config to "
        "resume it, or choose another folder.");
}

}  // namespace

Ledger::Ledger(const Study& study, Post post) : settings_(study.settings) {
  if (!settings_.session.folder.empty()) open(study, std::move(post));
  pb::Record first;
  pb::Opening& opening = *first.mutable_opening();
  opening = study.opening;
  if (was_resumed_) opening.set_arm(history_.opening.arm());
  opening.set_version(BOLDLOOP_VERSION);
  opening.mutable_user_settings()->insert(study.user.begin(), study.user.end());
  const Assignments effective = all_settings(settings_);
  opening.mutable_settings()->insert(effective.begin(), effective.end());
  record(std::move(first));
  if (file_ && session_id_.empty()) session_id_ = fmt::to_string(history_.began_unix_time_s);
}

void Ledger::open(const Study& study, Post post) {
  const Path& folder = settings_.session.folder;
  file_ = std::make_shared<JournalFile>(folder, JournalFile::Access::kAppend);
  for (const auto& entry : file_->scan()) {
    history_.apply(entry);
    if (session_id_.empty()) session_id_ = fmt::to_string(history_.began_unix_time_s);
  }
  forget_old_runs();
  was_resumed_ = history_.opening.day() > 0;
  // Later, the export folder may hold another person's scans.
  constexpr double kRecentSeconds = 1800;
  follows_crash_ = was_resumed_ && !history_.was_shut_down &&
                   unix_time_s() < history_.last_unix_time_s + kRecentSeconds;
  // Until there is a run, there is nothing that a corrected config could contradict.
  if (!history_.runs.empty()) about(folder.string(), [&] { check_same_study(history_, study); });
  writer_.emplace(file_, std::move(post),
                  [this](const std::string& problem) { report_disk(problem); });
}

void Ledger::report_disk(const std::string& problem) {
  has_unwritten_ = !problem.empty();
  if (problem.empty()) {
    notify("recording", "the session is on disk again.");
    return;
  }
  notify("disk_full", fmt::format("the session cannot be recorded ({}). Feedback goes on, and up "
                                  "to {} GiB wait in memory. Free some "
                                  "space before stopping the daemon.",
                                  problem, JournalWriter::kMaxWaitingBytes >> 30));
}

void Ledger::watch_clock() {
  const double jump_s = unix_time_s({}) - clock_offset_s_;
  if (std::abs(jump_s) < 1) return;
  clock_offset_s_ += jump_s;
  pb::Record record;
  record.set_clock_jump_s(jump_s);
  append(std::move(record), {});
}

void Ledger::record(pb::Record record, std::string payload) {
  watch_clock();
  append(std::move(record), std::move(payload));
}

void Ledger::append(pb::Record record, std::string payload) {
  record.set_unix_time_s(unix_time_s());
  auto entry = std::make_shared<Entry>(Entry{std::move(record)});
  const bool keeps_payload = entry->record.has_model() || (writer_ && !writer_->is_full());
  const auto shared = payload.empty() ? nullptr : std::make_shared<Payload>(std::move(payload));
  if (keeps_payload) entry->payload = shared;
  history_.apply(entry);
  if (onlooker_) onlooker_(entry, shared);
  if (entry->record.has_run_begin()) forget_old_runs();
  if (writer_) writer_->append(std::move(entry));
  end_run_if_over();
}

void Ledger::forget_old_runs() {
  history_.forget_old_runs(file_ ? file_->whole_run_count() : history_.runs.size());
}

Entries Ledger::entries_of(const RunHistory& run) const {
  return run.is_forgotten && file_ ? file_->read_run(run.number) : run.entries;
}

void Ledger::when_recorded(std::function<void()> done) {
  if (writer_) {
    writer_->then(std::move(done));
  } else {
    done();
  }
}

void Ledger::open_sinks(Sinks sinks) {
  sinks_ = std::move(sinks);
  if (history_.runs.empty()) return;
  introduce_run();
  end_run_if_over();
}

void Ledger::begin_run(int discard_volumes) {
  discard_volumes_ = discard_volumes;
  introduce_run();
}

void Ledger::introduce_run() {
  const RunHistory& run = history_.runs.back();
  RunOutset outset{session_id_,      run.number,       run.begin.type(),
                   run.begin.tr_s(), discard_volumes_, {}};
  for (const Entry* entry : run.volumes())
    outset.earlier.push_back(as_published(entry->record.volume().prediction()));
  for (const auto& sink : sinks_) sink->begin_run(outset);
}

void Ledger::end_run() {
  for (const auto& sink : sinks_) sink->end_run();
}

void Ledger::end_run_if_over() {
  const RunHistory* run = history_.run();
  if (run == nullptr || !run->close) return;
  const int expected = run->expected_count(settings_);
  if (run->is_stopped || run->is_excluded || (expected > 0 && run->volume_count >= expected))
    end_run();
}

void Ledger::leave_run() {
  const RunHistory* run = history_.run();
  // Silence is the only end that a run of unknown length has.
  if (!file_ || (run != nullptr && run->close && run->expected_count(settings_) == 0)) end_run();
}

pb::Prediction Ledger::as_published(pb::Prediction prediction) const {
  if (history_.is_blind()) conceal(prediction);
  return prediction;
}

void Ledger::send(const pb::Feedback& message) {
  for (const auto& sink : sinks_) sink->publish(message);
}

void Ledger::publish(const pb::Prediction& prediction) {
  pb::Feedback message;
  *message.mutable_prediction() = as_published(prediction);
  send(message);
}

pb::RunSummary Ledger::summary_of(const RunHistory& run) const {
  pb::RunSummary summary = run.summary(settings_);
  if (history_.is_blind()) conceal(summary);
  return summary;
}

void Ledger::publish_summary() {
  pb::Record said;
  pb::RunSummary& summary = *said.mutable_message()->mutable_summary();
  summary = summary_of(history_.runs.back());
  send(said.message());
  spdlog::info("run {} ended: {}", summary.run(), describe(summary));
  record(std::move(said));
}

void Ledger::publish(const pb::ModelNews& news) {
  pb::Feedback message;
  *message.mutable_model() = news;
  send(message);
}

void Ledger::notify(std::string_view status, std::string_view detail) {
  constexpr double kBurst = 100, kPerSecond = 10;
  ++notice_count_;
  if (!notice_rates_.try_emplace(std::string(status), kBurst, kPerSecond).first->second.admits())
    return;
  pb::Record said;
  pb::Notice& notice = *said.mutable_message()->mutable_notice();
  notice.set_status(std::string(status));
  notice.set_detail(std::string(detail));
  send(said.message());
  last_notice_ = notice;
  spdlog::warn("{}: {}", status, detail);
  record(std::move(said));
}

}  // namespace boldloop
