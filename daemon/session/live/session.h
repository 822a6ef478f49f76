#pragma once

#include "session/live/live_run.h"

namespace boldloop {

// Divides arriving volumes into the study's runs, and answers requests. It has no clock of its own,
// and lives on the event loop's thread.
class Session final : public SourceListener {
 public:
  // Resumes the session in the study's folder, if there is one.
  Session(Study study, const Post& post);

  // Nothing is published or trained before this.
  void start(Sinks sinks);

  void on_volume(Arrival arrival) override;
  void on_run_end(const std::string& run_id, int volume_count) override;
  void on_notice(std::string_view status, std::string_view detail) override {
    ledger_.notify(status, detail);
  }

  // In requests.cpp. A request that is refused changes nothing.
  pb::ControlReply answer(pb::ControlRequest request, bool is_operator);
  [[nodiscard]] pb::DaemonStatus status() const;
  void when_recorded(std::function<void()> done) { ledger_.when_recorded(std::move(done)); }

  [[nodiscard]] std::optional<Clock::time_point> deadline() const;
  void pass_time(Clock::time_point now);

  // Gives the present run its summary. A restart can still go on with it.
  void pause();

  // Volumes from this time on may have come while no daemon was there. Absent unless it has just
  // crashed.
  [[nodiscard]] std::optional<double> resume_from_unix_time_s() const;
  void show_records_to(Onlooker onlooker) { ledger_.show_records_to(std::move(onlooker)); }
  [[nodiscard]] bool has_unwritten() const { return ledger_.has_unwritten(); }
  [[nodiscard]] const History& history() const { return ledger_.history(); }
  [[nodiscard]] const Study& study() const { return study_; }

 private:
  void begin_run(const Arrival& arrival, double tr_s);
  void end_run(int volume_count = 0);
  void admit(Arrival& arrival);
  void release_waiting();
  [[nodiscard]] bool is_of_earlier_run(const Arrival& arrival);

  void record(const pb::ControlRequest& request);
  void take_stimulus(pb::ControlRequest& request);
  void take_command(pb::ControlRequest& request);
  void take_run_command(pb::ControlRequest& request);
  [[nodiscard]] pb::Prediction result(const pb::ControlRequest& request) const;

  Study study_;
  Ledger ledger_;
  Modeller modeller_;
  std::unique_ptr<LiveRun> live_;
  std::string first_baseline_;  // Of the decoder that the first model and schedule make.
  // What came for a new run while its model was being trained.
  std::deque<std::function<void()>> waiting_;
  std::size_t waiting_bytes_ = 0;
  // Room for a whole run's at once, from a client that has reconnected.
  static constexpr int kStimulusBurst = 20'000, kStimuliPerSecond = 200;
  RateLimit stimuli_{kStimulusBurst, kStimuliPerSecond};
};

}  // namespace boldloop
