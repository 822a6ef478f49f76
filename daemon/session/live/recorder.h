#pragma once

#include "session/live/surroundings.h"
#include "session/record/history.h"

namespace boldloop {

// Gets each record, and its payload even if the record does not keep that.
using Onlooker = std::function<void(std::shared_ptr<const Entry>, std::shared_ptr<const Payload>)>;

// The one way to change a live session's history. What goes there goes into its journal.
class Recorder {
 public:
  // Reads what the folder holds already. With an empty path, nothing is written.
  Recorder(const Path& folder, const Surroundings& surroundings);

  // Until this, records wait in memory, so a daemon that fails to start leaves no trace.
  // `on_problem` gets the cause when the disk fails, and "" when it works again.
  void begin_writing(std::function<void(const std::string&)> on_problem);

  void record(pb::Record record, std::string payload = {});
  void when_recorded(std::function<void()> done);
  // Records any jump of the wall clock.
  void watch_clock();
  void show_records_to(Onlooker onlooker) { onlooker_ = std::move(onlooker); }

  [[nodiscard]] const History& history() const { return history_; }
  // If the history has let them go, its volumes from the journal.
  [[nodiscard]] Entries entries_of(const RunHistory& run) const;
  [[nodiscard]] bool has_journal() const { return file_ != nullptr; }
  [[nodiscard]] bool has_lost_records() const { return file_ && file_->is_damaged(); }
  [[nodiscard]] bool was_resumed() const { return was_resumed_; }

 private:
  void append(pb::Record record, std::string payload);
  void forget_old_runs();

  const Surroundings* surroundings_;
  History history_;
  Onlooker onlooker_;
  bool was_resumed_ = false;
  double clock_offset_s_;
  Entries unwritten_;
  std::shared_ptr<JournalFile> file_;
  std::optional<JournalWriter> writer_;
};

}  // namespace boldloop
