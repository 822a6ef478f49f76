#pragma once

#include "decode/model.h"
#include "session/blind.h"
#include "session/record/notice_board.h"
#include "session/record/stimulus_router.h"

namespace boldloop {

// All that is known of a session. It changes only by the journal's records, so reading those again
// after a crash gives the very same state.
class History {
 public:
  // Refuses a folder that holds no session.
  static History read(const Path& folder);

  void apply(const std::shared_ptr<const Entry>& entry);

  // Keeps memory flat in a long session. It spares the last two runs, and all past `up_to`.
  void forget_old_runs(std::size_t up_to);

  // By number, or the latest for 0. Null if there is none.
  [[nodiscard]] const RunHistory* run(unsigned number = 0) const;
  [[nodiscard]] bool is_running() const { return !runs.empty() && !runs.back().close; }

  // For the next run. Both are numbered from 1, and the model is 0 for none.
  [[nodiscard]] int next_planned_run() const;
  [[nodiscard]] unsigned next_model() const;
  [[nodiscard]] double next_threshold() const;

  // By number; null if there is none.
  [[nodiscard]] std::shared_ptr<const Model> model(unsigned number) const;
  // By number; an empty one if there is none.
  [[nodiscard]] const pb::ModelRecord& model_record(unsigned number) const;
  // The model that this one is, but for its regions.
  [[nodiscard]] unsigned original_of(unsigned number) const;
  // Whether it is a reference that only discarded runs have used, whose head may since have moved.
  [[nodiscard]] bool is_abandoned(unsigned model_number) const;
  // The first run that it was trained on and that no longer counts; 0 if there is none.
  [[nodiscard]] unsigned disowned_run_of(unsigned model_number) const;
  // Whether the operator wants feedback from it, even if it is unfit.
  [[nodiscard]] bool is_accepted(unsigned model_number) const;

  [[nodiscard]] const pb::Opening& opening() const { return startup->opening; }
  [[nodiscard]] bool is_blind() const { return opening().is_blind() && !unblinded_unix_time_s; }
  [[nodiscard]] Blind blind() const { return Blind(is_blind()); }

  // The session's own clock is the wall clock, less every jump that this has made.
  [[nodiscard]] double steady_s(double unix_time_s) const { return unix_time_s - jumped_s_; }
  [[nodiscard]] const StimulusLog* log_for(const pb::ControlRequest& request,
                                           double unix_time_s) const {
    return router_.log_for(request, steady_s(unix_time_s), runs);
  }
  [[nodiscard]] const StimulusLog& early_log() const { return router_.early_log(); }

  // If the latest daemon took over from one that had just died: volumes from this time on may have
  // come while neither was there.
  [[nodiscard]] std::optional<double> resume_from_unix_time_s() const;

  std::shared_ptr<const Startup> startup = std::make_shared<Startup>();  // The latest.
  double id = 0;                                                         // Its first record's time.
  unsigned day = 0;                                                      // From 1.
  Runs runs;
  Entries strays;
  std::map<unsigned, std::shared_ptr<const Entry>> models;  // By number.
  unsigned last_model = 0;                                  // Even if the disk has lost it.
  unsigned last_void_model = 0;       // A correction has put it and all before it out of use.
  int corrected_run_count = 0;        // So many had begun by the latest correction.
  std::optional<std::string> target;  // As the operator has set it.
  std::optional<double> unblinded_unix_time_s;
  bool wants_training = false;  // The operator has asked for it.
  NoticeBoard notices;
  int change_count = 0;  // Of the records that can make something due.

 private:
  void open(const pb::Record& record);
  void correct(const pb::Correction& correction);
  void follow_clock(double jump_s);
  void begin_run(const pb::RunBegin& begin);
  RunHistory* reach_run(unsigned number, double unix_time_s);
  void add_volume(const std::shared_ptr<const Entry>& entry);
  void close_run(const pb::Record& record);
  void add_model(const std::shared_ptr<const Entry>& entry);
  void obey(const std::shared_ptr<const Entry>& entry);
  void obey_about(RunHistory& run, const std::shared_ptr<const Entry>& entry);

  StimulusRouter router_;
  std::optional<int> chosen_planned_run_;
  unsigned accepted_model_ = 0;
  double jumped_s_ = 0;
  // The last sign of a daemon's life, and since when one or another has been watching the source.
  double alive_unix_time_s_ = 0, watching_unix_time_s_ = 0;
  bool was_shut_down_ = true, follows_crash_ = false;
};

}  // namespace boldloop
