#include "session/record/journal_writer.h"

#include <spdlog/spdlog.h>

#include <utility>

namespace boldloop {
namespace {

// A batch that fails is written again whole, so it must not be long.
constexpr std::size_t kBatchBytes = 32 << 20;

std::size_t payload_bytes(const Entry& entry) { return entry.payload ? entry.payload->size() : 0; }

}  // namespace

JournalWriter::JournalWriter(std::shared_ptr<JournalFile> file, Post post,
                             std::function<void(const std::string&)> on_problem)
    : file_(std::move(file)),
      post_(std::move(post)),
      on_problem_(std::move(on_problem)),
      thread_([this](const std::stop_token& stop) { work(stop); }) {}

void JournalWriter::append(std::shared_ptr<const Entry> entry) {
  waiting_bytes_ += payload_bytes(*entry);
  const std::scoped_lock lock(mutex_);
  entries_.push_back(std::move(entry));
  wake_.notify_one();
}

void JournalWriter::then(std::function<void()> done) {
  const bool hangs = busy_since_.load() < Clock::now() - std::chrono::seconds(5);
  if (std::exchange(is_hanging_, hangs) != hangs)
    on_problem_(hangs ? "the disk does not answer" : "");
  if (hangs) {
    done();
    return;
  }
  const std::scoped_lock lock(mutex_);
  callbacks_.push_back(std::move(done));
  wake_.notify_one();
}

void JournalWriter::work(const std::stop_token& stop) {
  std::deque<std::shared_ptr<const Entry>> backlog;
  for (bool is_last = false; !is_last;) {
    std::unique_lock lock(mutex_);
    wake_.wait_for(lock, stop, std::chrono::seconds(1),
                   [&] { return !entries_.empty() || !callbacks_.empty(); });
    is_last = stop.stop_requested();
    std::ranges::move(std::exchange(entries_, {}), std::back_inserter(backlog));
    auto callbacks = std::exchange(callbacks_, {});
    lock.unlock();
    if (!backlog.empty()) write(backlog);
    for (auto& callback : callbacks) post_(std::move(callback));
  }
  if (!backlog.empty())
    spdlog::error("{}: the last {} records could not be written.", file_->path().string(),
                  backlog.size());
}

void JournalWriter::write(std::deque<std::shared_ptr<const Entry>>& backlog) {
  std::string problem;
  try {
    while (!backlog.empty()) {
      Entries batch;
      std::size_t bytes = 0;
      for (auto next = backlog.begin(); next != backlog.end() && bytes < kBatchBytes; ++next)
        bytes += payload_bytes(*batch.emplace_back(*next));
      busy_since_ = Clock::now();
      file_->append(batch);
      waiting_bytes_ -= bytes;
      backlog.erase(backlog.begin(), backlog.begin() + std::ssize(batch));
    }
  } catch (const std::system_error& error) {
    problem = error.code().message();
  }
  busy_since_ = Clock::time_point::max();
  if (std::exchange(has_failed_, !problem.empty()) != !problem.empty())
    post_([report = on_problem_, problem] { report(problem); });
}

}  // namespace boldloop
