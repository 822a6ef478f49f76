#include "session/live/recorder.h"

namespace boldloop {

Recorder::Recorder(const Path& folder, const Surroundings& surroundings)
    : surroundings_(&surroundings), clock_offset_s_(surroundings.to_unix_time_s({})) {
  if (folder.empty()) return;
  file_ = std::make_shared<JournalFile>(folder, DiskUse::kAppend, surroundings.open);
  for (const auto& entry : file_->scan()) history_.apply(entry);
  forget_old_runs();
  was_resumed_ = history_.day > 0;
}

void Recorder::begin_writing(std::function<void(const std::string&)> on_problem) {
  if (!file_) return;
  writer_.emplace(file_, surroundings_->post, std::move(on_problem));
  for (auto& entry : std::exchange(unwritten_, {})) writer_->append(std::move(entry));
}

void Recorder::watch_clock() {
  const double jump_s = surroundings_->to_unix_time_s({}) - clock_offset_s_;
  if (std::abs(jump_s) < 1) return;
  clock_offset_s_ += jump_s;
  pb::Record record;
  record.set_clock_jump_s(jump_s);
  append(std::move(record), {});
}

void Recorder::record(pb::Record record, std::string payload) {
  watch_clock();
  append(std::move(record), std::move(payload));
}

void Recorder::append(pb::Record record, std::string payload) {
  record.set_unix_time_s(surroundings_->now_unix_time_s());
  auto entry = std::make_shared<Entry>(Entry{std::move(record)});
  const bool keeps_payload =
      entry->record.has_model() || (file_ && !(writer_ && writer_->is_full()));
  const auto shared = payload.empty() ? nullptr : std::make_shared<Payload>(std::move(payload));
  if (keeps_payload) entry->payload = shared;
  history_.apply(entry);
  if (onlooker_) onlooker_(entry, shared);
  if (entry->record.has_run_begin()) forget_old_runs();
  if (writer_) {
    writer_->append(std::move(entry));
  } else if (file_) {
    unwritten_.push_back(std::move(entry));
  }
}

void Recorder::forget_old_runs() {
  history_.forget_old_runs(file_ ? file_->last_whole_run() : history_.runs.size());
}

Entries Recorder::entries_of(const RunHistory& run) const {
  return run.is_forgotten && file_ ? file_->read_run(run.number) : run.entries;
}

void Recorder::when_recorded(std::function<void()> done) {
  if (writer_) {
    writer_->then(std::move(done));
  } else {
    done();
  }
}

}  // namespace boldloop
