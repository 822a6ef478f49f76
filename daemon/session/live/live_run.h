#pragma once

#include "preprocess/reference_finder.h"
#include "session/live/model_store.h"
#include "session/live/outlook.h"
#include "session/live/pulse.h"
#include "session/live/run_watch.h"
#include "session/live/script_runner.h"
#include "session/live/sequencer.h"
#include "session/responder.h"

namespace boldloop {

// The history's latest run while volumes can still come: it orders, answers and records them.
class LiveRun {
 public:
  // Goes on from wherever the history has got to. The script may be null.
  LiveRun(const Study& study, const Surroundings& surroundings, Recorder& recorder,
          Publisher& publisher, ModelStore& models, ScriptRunner* script);
  LiveRun(const LiveRun&) = delete;
  LiveRun& operator=(const LiveRun&) = delete;

  // Whether it is of this run, and not the start of another under the same name.
  [[nodiscard]] bool owns(const Arrival& arrival) const;
  // Why the volume cannot be decoded in this run; empty if it can.
  [[nodiscard]] std::string find_mismatch(const Arrival& arrival) const;

  // Whether nothing but its own first volumes says that it is of the study's protocol.
  [[nodiscard]] bool may_be_stray() const { return finder_.has_value(); }
  // Whether a series that has come since should take its place.
  [[nodiscard]] bool has_given_way() const;

  // At its beginning, it says what is amiss.
  void introduce(const Outlook& outlook);
  void offer(Arrival arrival);
  // Hands the responder the requests that the history has given this run since the last call.
  void catch_up();

  [[nodiscard]] std::optional<Clock::time_point> deadline() const;
  void pass_time();

  // Passes every gap up to `volume_count`, and closes the run.
  void finish(int volume_count);
  // Judges the run and publishes its summary. It opens again if more volumes come.
  void close();

  // As the sender now calls it.
  [[nodiscard]] const std::string& run_id() const { return run_id_; }
  [[nodiscard]] const Responder& responder() const { return *responder_; }

 private:
  // A status that is settled before a volume reaches the decoder.
  struct Ruling {
    Status status;
    std::string detail;
  };

  [[nodiscard]] const RunHistory& run() const { return recorder_->history().runs.back(); }
  [[nodiscard]] Clock::time_point now() const { return surroundings_->now(); }

  [[nodiscard]] Clock::time_point silence_deadline() const;
  void make_responder();
  void seek_reference(const Arrival& arrival);
  void watch_pace(const Arrival& arrival);
  std::optional<Ruling> rule_on(const Arrival& arrival);
  void answer(Arrival& arrival);
  void answer_gap(int index);

  void record(pb::Record record, std::string voxels = {});
  void log(const pb::Prediction& prediction);

  const Study* study_;
  const Surroundings* surroundings_;
  Recorder* recorder_;
  Publisher* publisher_;
  ModelStore* models_;
  ScriptRunner* script_;
  std::unique_ptr<Responder> responder_;
  std::size_t obeyed_count_ = 0;  // Of the run's entries.
  Sequencer sequencer_;
  Pulse pulse_;
  RunWatch watch_;
  PaceWatch pace_;
  std::set<PaceWatch::Verdict> told_of_pace_;
  std::optional<ReferenceFinder> finder_;  // If the run began with no model.
  std::string run_id_;
  bool may_be_renamed_;  // A restart gives some protocols' runs a new name.
  bool was_set_aside_ = false;
  std::optional<std::size_t> first_volume_hash_;
  std::optional<Grid> grid_;
  Clock::time_point last_arrival_;
  Status last_status_ = Status::kOk;
  std::string last_reference_problem_;
};

}  // namespace boldloop
