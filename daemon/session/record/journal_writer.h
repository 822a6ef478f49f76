#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <thread>

#include "base/clock.h"
#include "session/record/journal_file.h"

namespace boldloop {

// Runs work on the event loop's thread, from any other.
using Post = std::function<void(std::function<void()>)>;

// Appends on a thread of its own. While the disk refuses, entries wait in memory and are tried
// again.
class JournalWriter {
 public:
  // Past this, the session is told to go on without the voxels.
  static constexpr std::size_t kMaxWaitingBytes = std::size_t{2} << 30;

  // `on_problem` is posted with the cause when writing fails, and with "" when it works again.
  JournalWriter(std::shared_ptr<JournalFile> file, Post post,
                std::function<void(const std::string&)> on_problem);

  void append(std::shared_ptr<const Entry> entry);

  // Posts `done` once all that was appended is on disk, or at once if the disk is full or hangs.
  void then(std::function<void()> done);

  [[nodiscard]] bool is_full() const { return waiting_bytes_ > kMaxWaitingBytes; }

 private:
  void work(const std::stop_token& stop);
  void write(std::deque<std::shared_ptr<const Entry>>& backlog);

  std::shared_ptr<JournalFile> file_;
  Post post_;
  std::function<void(const std::string&)> on_problem_;
  bool has_failed_ = false, is_hanging_ = false;
  std::atomic<std::size_t> waiting_bytes_ = 0;
  std::atomic<Clock::time_point> busy_since_ = Clock::time_point::max();
  std::mutex mutex_;  // For the two queues, and never held while writing.
  std::condition_variable_any wake_;
  Entries entries_;
  std::vector<std::function<void()>> callbacks_;
  std::jthread thread_;  // It writes what is left before it ends.
};

}  // namespace boldloop
