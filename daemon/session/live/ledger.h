#pragma once

#include "base/rate_limit.h"
#include "session/record/history.h"
#include "session/record/journal_writer.h"
#include "session/sink.h"
#include "session/study/study.h"

namespace boldloop {

using Sinks = std::vector<std::unique_ptr<Sink>>;

// Gets each record, and its payload even if the record does not keep that.
using Onlooker = std::function<void(std::shared_ptr<const Entry>, std::shared_ptr<const Payload>)>;

// The one way out of a live session: to its history and journal, and to the sinks.
class Ledger {
 public:
  // Reads what the study's folder holds already, and refuses to go on with another study's.
  Ledger(const Study& study, Post post);

  void open_sinks(Sinks sinks);

  void show_records_to(Onlooker onlooker) { onlooker_ = std::move(onlooker); }

  void record(pb::Record record, std::string payload = {});
  void when_recorded(std::function<void()> done);
  // Records any jump of the wall clock.
  void watch_clock();

  // Tell the sinks of the latest run's ends. An end that the history shows is told unasked.
  void begin_run(int discard_volumes);
  void end_run();
  // Before the daemon stops: ends the run unless a restart is likely to go on with it.
  void leave_run();

  // Each leaves out what blinding forbids. Only predictions are left to the caller to record.
  void publish(const pb::Prediction& prediction);
  void publish_summary();
  void publish(const pb::ModelNews& news);
  void notify(std::string_view status, std::string_view detail);

  [[nodiscard]] pb::RunSummary summary_of(const RunHistory& run) const;
  // If the history has let them go, its volumes from the journal.
  [[nodiscard]] Entries entries_of(const RunHistory& run) const;
  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] bool was_resumed() const { return was_resumed_; }
  [[nodiscard]] const Sinks& sinks() const { return sinks_; }
  [[nodiscard]] const pb::Notice& last_notice() const { return last_notice_; }
  // Whether the last daemon in this folder died a short while ago.
  [[nodiscard]] bool follows_crash() const { return follows_crash_; }
  // Whether records wait in memory, since the disk has refused them.
  [[nodiscard]] bool has_unwritten() const { return has_unwritten_; }
  [[nodiscard]] int notice_count() const { return notice_count_; }

 private:
  void open(const Study& study, Post post);
  void append(pb::Record record, std::string payload);
  void forget_old_runs();
  void introduce_run();
  void end_run_if_over();
  [[nodiscard]] pb::Prediction as_published(pb::Prediction prediction) const;
  void send(const pb::Feedback& message);
  void report_disk(const std::string& problem);

  Settings settings_;
  History history_;
  Sinks sinks_;
  int discard_volumes_ = 0;  // Of the latest run.
  std::string session_id_;
  Onlooker onlooker_;
  bool was_resumed_ = false, follows_crash_ = false, has_unwritten_ = false;
  pb::Notice last_notice_;
  int notice_count_ = 0;
  std::map<std::string, RateLimit> notice_rates_;  // By status, so that a flood hides no alarm.
  double clock_offset_s_ = unix_time_s({});
  std::shared_ptr<JournalFile> file_;
  std::optional<JournalWriter> writer_;
};

}  // namespace boldloop
