#pragma once

#include "base/rate_limit.h"
#include "session/live/recorder.h"
#include "session/sink.h"
#include "session/source.h"

namespace boldloop {

using Sinks = std::vector<std::unique_ptr<Sink>>;

// The one way from a live session to its sinks. It leaves out what blinding forbids.
class Publisher {
 public:
  Publisher(Recorder& recorder, const Surroundings& surroundings)
      : recorder_(&recorder), surroundings_(&surroundings) {}

  void open_sinks(Sinks sinks);

  // These tell the sinks of the latest run's ends.
  void begin_run(int discard_volumes);
  void end_run();
  void end_run_if_over();
  // Before the daemon stops: ends the run unless a restart is likely to go on with it.
  void leave_run();

  // The caller records these two.
  void publish(const pb::Prediction& prediction);
  void publish(const pb::ModelNews& news);

  // Each of these is recorded and logged too.
  void publish_summary();
  void notify(NoticeKind kind, std::string_view detail);
  // Keeps a volume that no run takes, and tells the sender and the operator.
  void refuse(Arrival arrival, NoticeKind kind, std::string_view cause);

  [[nodiscard]] const Sinks& sinks() const { return sinks_; }
  // Notices that came too fast to be published.
  [[nodiscard]] int unsaid_count() const { return unsaid_count_; }

 private:
  [[nodiscard]] const History& history() const { return recorder_->history(); }
  void introduce_run();
  void send(const pb::Feedback& message);

  Recorder* recorder_;
  const Surroundings* surroundings_;
  Sinks sinks_;
  int discard_volumes_ = 0;  // Of the latest run.
  int unsaid_count_ = 0;
  std::map<NoticeKind, RateLimit> notice_rates_;  // So that a flood hides no other alarm.
};

}  // namespace boldloop
