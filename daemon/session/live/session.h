#pragma once

#include "session/live/background_trainer.h"
#include "session/live/backlog.h"
#include "session/live/live_run.h"
#include "session/live/outlook.h"

namespace boldloop {

// Divides arriving volumes into the study's runs, and answers requests. It lives on the event
// loop's thread, and has no clock or disk but those of its surroundings.
class Session final : public SourceListener {
 public:
  // Resumes the session in the study's folder, if there is one.
  Session(Study study, Surroundings surroundings);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override = default;

  void open_sinks(Sinks sinks) { publisher_.open_sinks(std::move(sinks)); }
  // Once the daemon has all that it needs. Nothing is written or trained before this.
  void start();

  void on_volume(Arrival arrival) override;
  void on_run_end(const std::string& run_id, int volume_count) override;
  void on_notice(NoticeKind kind, std::string_view detail) override {
    publisher_.notify(kind, detail);
  }

  // In requests.cpp. A request that is refused changes nothing.
  pb::ControlReply answer(pb::ControlRequest request, bool is_operator);
  [[nodiscard]] pb::DaemonStatus status() const;
  void when_recorded(std::function<void()> done) { recorder_.when_recorded(std::move(done)); }

  [[nodiscard]] std::optional<Clock::time_point> deadline() const;
  void pass_time();

  // Gives the present run its summary. A restart can still go on with it.
  void pause();

  void show_records_to(Onlooker onlooker) { recorder_.show_records_to(std::move(onlooker)); }
  // Whether records wait in memory, since the disk has refused them.
  [[nodiscard]] bool has_unwritten() const { return history().notices.is_disk_full; }
  [[nodiscard]] const History& history() const { return recorder_.history(); }
  [[nodiscard]] const Study& study() const { return study_; }

 private:
  Recorder& record_opening();
  void report_disk(const std::string& problem);
  void review();
  void do_what_is_due();
  [[nodiscard]] Outlook outlook(double tr_s = 0);

  void take(Backlog::Item item);
  void admit(Arrival arrival);
  void release(Backlog& backlog);
  void turn_away(Backlog& backlog, std::string_view cause);
  [[nodiscard]] bool is_of_earlier_run(Arrival& arrival);
  void begin_run(const Arrival& arrival);
  void end_run(int volume_count = 0);

  void record(const pb::ControlRequest& request);
  void take_stimulus(pb::ControlRequest& request);
  void take_command(pb::ControlRequest& request);
  void take_run_command(pb::ControlRequest& request);
  [[nodiscard]] pb::Prediction result(const pb::ControlRequest& request) const;

  Study study_;
  Surroundings surroundings_;
  Recorder recorder_;
  Publisher publisher_;
  std::optional<pb::Correction> correction_;
  ModelStore models_;
  BackgroundTrainer trainer_;
  std::unique_ptr<ScriptRunner> script_;  // Null without feedback.python.
  std::unique_ptr<LiveRun> live_;
  Backlog awaiting_model_;
  // Of another protocol than the present run, which may itself be the stray one.
  Backlog newcomers_;
  bool is_started_ = false;
  bool is_done_waiting_ = false;  // The next run goes ahead with the model that there is.
  int reviewed_change_count_ = -1;
  Outlook outlook_;  // As of the last review between runs.
  // Room for a whole run's at once, from a client that has reconnected.
  static constexpr int kStimulusBurst = 20'000, kStimuliPerSecond = 200;
  RateLimit stimuli_{kStimulusBurst, kStimuliPerSecond};
};

}  // namespace boldloop
