#pragma once

#include <deque>
#include <memory>

#include "decode/decoder.h"
#include "session/sequencer.h"
#include "session/sink.h"
#include "session/tally.h"

namespace boldloop {

// Divides arriving volumes into runs, decodes them in order, and answers every one.
// It has no clock or thread of its own.
class Session final : public SourceListener {
 public:
  using Sinks = std::vector<std::unique_ptr<Sink>>;

  Session(Decoder decoder, Settings settings, Sinks sinks);

  void on_volume(Arrival arrival) override;
  void on_run_end(const std::string& run_id, int volume_count) override;
  void on_notice(std::string_view status, std::string_view detail) override;

  [[nodiscard]] std::optional<Clock::time_point> deadline() const;
  void pass_time(Clock::time_point now);

  // Ends the present run, if any, with its summary.
  void end_run(int volume_count = 0);

  [[nodiscard]] bool is_running() const { return sequencer_ && !is_silent_; }
  [[nodiscard]] pb::RunSummary summary() const { return tally_.summary(); }
  [[nodiscard]] int notice_count() const { return notice_count_; }
  [[nodiscard]] const Decoder& decoder() const { return decoder_; }
  [[nodiscard]] const Sinks& sinks() const { return sinks_; }

 private:
  Sequencer& begin_run(const std::string& run_id);
  [[nodiscard]] bool restarts_run(const Arrival& arrival) const;
  [[nodiscard]] Clock::time_point silence_deadline() const;
  void report_silence(int answered_count);
  void publish_summary();
  void offer(Sequencer& sequencer, Arrival& arrival);
  [[nodiscard]] std::string find_mismatch(const Arrival& arrival) const;
  void refuse(const Arrival& arrival, std::string_view status, std::string_view cause);
  void decode(const Arrival& arrival);
  void answer(int index, Status status, const std::string& detail, const Stopwatch* stopwatch);
  void publish(const pb::Feedback& message);

  Decoder decoder_;
  Settings settings_;
  Sinks sinks_;
  int run_ = 0;
  std::string run_id_;
  std::optional<Sequencer> sequencer_;
  RunTally tally_{0, "", 0};
  Status last_status_ = Status::kOk;
  // Most protocols never say that a run is over. A silent run gets its summary but may go on.
  bool is_silent_ = false;
  Clock::time_point last_arrival_;
  int expected_count_ = 0;
  std::optional<std::size_t> first_volume_hash_;
  std::optional<Grid> run_grid_;
  std::deque<std::string> superseded_run_ids_;
  int notice_count_ = 0;
};

}  // namespace boldloop
