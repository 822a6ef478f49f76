#pragma once

#include <deque>

#include "decode/model.h"
#include "session/record/journal_file.h"
#include "session/record/stimulus_log.h"
#include "session/record/tally.h"

namespace boldloop {

inline constexpr std::string_view kTrainingRun = "training", kFeedbackRun = "feedback",
                                  kTransferRun = "transfer", kUnplannedRun = "unplanned";

struct RunHistory {
  int number = 0;  // From 1.
  pb::RunBegin begin;
  Entries entries;  // Its volumes and the requests about it, in order.
  StimulusLog stimulus;
  RunTally tally;
  int volume_count = 0;  // Gaps included, and those after a stop not.
  int answered_count = 0;
  int reference_volume = 0;           // If its own volume is its model's reference.
  int failed_count = 0;               // Of those before a stop, the ones that could not be used.
  std::optional<pb::RunClose> close;  // Absent while it is running.
  bool is_stopped = false, is_excluded = false;
  bool is_forgotten = false;       // Only its summary and markers are left.
  bool has_lost_stimulus = false;  // The stimulus program began anew in the middle of it.

  [[nodiscard]] bool is_complete() const { return close && close->is_complete(); }
  [[nodiscard]] bool is_kept() const { return is_complete() && !is_excluded; }
  [[nodiscard]] std::optional<Events> events(const Settings& settings) const;
  // By the config or, failing that, the longer of what the images and the events say. 0 if unknown.
  [[nodiscard]] int expected_count(const Settings& settings) const;
  [[nodiscard]] std::vector<const Entry*> volumes() const;
  [[nodiscard]] pb::RunSummary summary(const Settings& settings) const;
};

// All that is known of a session. It changes only by the journal's records, so reading those again
// after a crash gives the very same state.
class History {
 public:
  // Refuses a folder that holds no session.
  static History read(const Path& folder);

  void apply(const std::shared_ptr<const Entry>& entry);

  // Keeps memory flat in a long session. It spares the last two runs, and all past `up_to`.
  void forget_old_runs(std::size_t up_to);

  // The log that a trigger, marker or display belongs in; null if it begins a new one.
  [[nodiscard]] const StimulusLog* log_for(const pb::ControlRequest& request) const;

  // By number, or the latest for 0. Null if there is none.
  [[nodiscard]] const RunHistory* run(unsigned number = 0) const;
  [[nodiscard]] bool is_running() const { return !runs.empty() && !runs.back().close; }

  // For the next run. Both are numbered from 1, and the model is 0 for none.
  [[nodiscard]] int next_planned_run() const;
  [[nodiscard]] int next_model() const;
  [[nodiscard]] double next_threshold() const;

  [[nodiscard]] std::shared_ptr<const Model> model(int number) const;
  [[nodiscard]] bool is_blind() const { return opening.is_blind() && !is_unblinded; }
  [[nodiscard]] Assignments user_settings() const;

  pb::Opening opening;  // The latest.
  double began_unix_time_s = 0, last_unix_time_s = 0;
  bool was_shut_down = false;  // The last record says that the daemon was told to stop.
  std::deque<RunHistory> runs;
  Entries models;
  std::optional<std::string> target;  // As the operator has set it.
  bool is_unblinded = false;
  bool wants_training = false;  // The operator has asked for it.

 private:
  void begin_run(const pb::RunBegin& begin);
  [[nodiscard]] bool is_early_log_void(double now_unix_time_s) const;
  void clear_early_log();
  void follow_clock(double jump_s);
  void add_volume(const std::shared_ptr<const Entry>& entry);
  void obey(const std::shared_ptr<const Entry>& entry);
  void note_stimulus(const std::shared_ptr<const Entry>& entry);

  std::optional<int> chosen_planned_run_;
  // Said of a run whose first volume has yet to come.
  StimulusLog early_log_;
  Entries early_entries_;
  std::optional<double> early_trigger_unix_time_s_;
  int volumes_since_early_trigger_ = 0;
};

Events events_of(const pb::RunBegin& begin);
void to_proto(const Event& event, pb::Event& message);

// A trigger, marker or display.
bool is_from_stimulus(const pb::ControlRequest& request);

// Empty for a volume that never came, or whose voxels found no room.
PackedVolume volume_of(const Entry& entry);
PackedVolume volume_of(const pb::Record& record, const Payload& voxels);

}  // namespace boldloop
