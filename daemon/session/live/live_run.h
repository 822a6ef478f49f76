#pragma once

#include "preprocess/reference_finder.h"
#include "session/live/modeller.h"
#include "session/live/pace.h"
#include "session/live/pulse.h"
#include "session/live/sequencer.h"
#include "session/live/stimulus_watch.h"
#include "session/responder.h"

namespace boldloop {

// The history's latest run while volumes can still come: it orders, answers and records them.
class LiveRun {
 public:
  // Goes on from wherever the history has got to.
  LiveRun(const Study& study, Ledger& ledger, Modeller& modeller);
  LiveRun(const LiveRun&) = delete;
  LiveRun& operator=(const LiveRun&) = delete;

  // Whether it is of this run, and not the start of another under the same name.
  [[nodiscard]] bool owns(const Arrival& arrival) const;
  // Why the volume cannot be decoded in this run; empty if it can.
  [[nodiscard]] std::string find_mismatch(const Arrival& arrival) const;

  void offer(Arrival& arrival);
  void obey(const pb::ControlRequest& request) { decoder_->obey(request); }

  [[nodiscard]] std::optional<Clock::time_point> deadline() const;
  void pass_time(Clock::time_point now);

  // Passes every gap up to `volume_count`, and closes the run.
  void finish(int volume_count);
  // Judges the run and publishes its summary. It opens again if more volumes come.
  void close();

  // As the sender now calls it.
  [[nodiscard]] const std::string& run_id() const { return run_id_; }
  [[nodiscard]] const Responder& decoder() const { return *decoder_; }

 private:
  // A status that is settled before a volume reaches the decoder.
  struct Ruling {
    Status status;
    std::string detail;
  };

  [[nodiscard]] const RunHistory& run() const { return ledger_->history().runs.back(); }
  [[nodiscard]] int expected_count() const { return run().expected_count(study_->settings); }

  [[nodiscard]] Clock::time_point silence_deadline() const;
  void make_decoder();
  void seek_reference(const Arrival& arrival);
  void watch_pace(const Arrival& arrival);
  std::optional<Ruling> rule_on(const Arrival& arrival);
  void answer(Arrival& arrival);
  void answer_gap(int index);

  void review();
  void log(const pb::Prediction& prediction);

  const Study* study_;
  Ledger* ledger_;
  Modeller* modeller_;
  std::unique_ptr<Responder> decoder_;
  Sequencer sequencer_;
  Pulse pulse_;
  StimulusWatch stimulus_watch_;
  PaceWatch pace_;
  std::set<PaceWatch::Verdict> told_of_pace_;
  std::optional<ReferenceFinder> finder_;  // If the run began with no model.
  std::string run_id_;
  bool may_be_renamed_;  // A restart gives some protocols' runs a new name.
  std::optional<std::size_t> first_volume_hash_;
  std::optional<Grid> grid_;
  Clock::time_point last_arrival_ = Clock::now();
  std::string last_status_, last_reference_problem_;
};

// Tells the sender and the operator.
void refuse(Ledger& ledger, const Arrival& arrival, std::string_view status,
            std::string_view cause);

}  // namespace boldloop
