#pragma once

#include "session/live/model_store.h"
#include "session/script/script_keeper.h"

namespace boldloop {

// Keeps the lab's script in step with the session. What the script has been told is always a
// function of the history: every run that is not excluded, and the end of each that is complete.
class ScriptRunner {
 public:
  // Tries the script, and brings it up to date. Refuses one that does not work.
  ScriptRunner(const Study& study, const ScriptFile& file, Recorder& recorder, Publisher& publisher,
               ModelStore& models, Post post);

  // After any change in the history.
  void review() { review(history().is_running()); }
  // When a volume has come.
  void rouse() const { keeper_.rouse(); }
  // For the volume that the latest run's decoder has just decoded, `elapsed_ms` after it came.
  ScriptAnswer ask(const Decoder& decoder, const pb::Prediction& prediction, double elapsed_ms);

  [[nodiscard]] bool is_busy() const { return keeper_.is_busy(); }

 private:
  struct ToldRun {
    int number;
    unsigned model;
    bool has_ended;
    bool operator==(const ToldRun&) const = default;
  };

  [[nodiscard]] const History& history() const { return recorder_->history(); }
  [[nodiscard]] std::vector<ToldRun> due_runs() const;
  [[nodiscard]] ScriptFile due_file() const;
  void review(bool is_running);
  void restart();
  void report(const std::string& trouble);
  [[nodiscard]] std::string for_operator(const std::string& error) const;
  void check_scale(std::optional<double> signal, const Decoder& decoder);

  Recorder* recorder_;
  Publisher* publisher_;
  ModelStore* models_;
  const ScriptFile* configured_;
  ScriptFile file_;                    // The one that is running.
  int asked_run_ = 0, ended_run_ = 0;  // The last whose volumes, and whose end, it may have had.
  int far_count_ = 0;  // The run's answers that lay far outside the range; -1 once one has not.
  std::vector<ToldRun> told_;
  int reviewed_change_count_ = 0;
  bool is_running_;  // Even a run that was closed is, as soon as it has another volume.
  std::set<std::string> reported_;
  ScriptKeeper keeper_;
};

}  // namespace boldloop
