#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "base/files.h"
#include "proto/journal.pb.h"

namespace boldloop {

class JournalFile;

// A record's voxels or model. It is in memory until it has been written, and on disk after that.
class Payload {
 public:
  explicit Payload(std::string bytes = {}) : bytes_(std::move(bytes)), size_(bytes_.size()) {}

  // From any thread. Refuses bytes that the disk has damaged.
  [[nodiscard]] std::string read() const;
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  friend class JournalFile;

  mutable std::mutex mutex_;
  std::string bytes_;
  std::size_t size_;
  std::shared_ptr<const JournalFile> file_;
  std::int64_t offset_ = 0;
  std::uint32_t crc32_ = 0;
};

struct Entry {
  pb::Record record;
  std::shared_ptr<Payload> payload = nullptr;
};
using Entries = std::vector<std::shared_ptr<const Entry>>;

bool is_journal(const Path& path);

// The append-only file of a session folder. docs/session.md gives its layout.
class JournalFile : public std::enable_shared_from_this<JournalFile> {
 public:
  // To append, it creates the folder if need be, and refuses one that another process has open.
  enum class Access : std::uint8_t { kRead, kAppend };
  JournalFile(const Path& folder, Access access);

  // Call it once, before any append(). It leaves payloads on disk, so a long session opens quickly.
  Entries scan();

  // From any thread: how many runs another has followed on disk, and the volumes of one of those.
  [[nodiscard]] std::size_t whole_run_count() const;
  Entries read_run(int number);

  // Both throw std::system_error. The next append() then writes over what this one began.
  void append(const Entry& entry);
  void sync() const;

  [[nodiscard]] std::string read(std::int64_t offset, std::size_t size) const;
  [[nodiscard]] const Path& path() const { return path_; }

 private:
  [[nodiscard]] int descriptor() const { return fileno(file_.get()); }
  void check_title();
  void note_run(const Entry& entry, std::int64_t offset);
  using OnEntry = std::function<void(std::shared_ptr<Entry>, std::int64_t start, std::int64_t end)>;
  void read_entries(std::int64_t from, std::int64_t to, const OnEntry& on_entry);
  std::shared_ptr<Entry> read_entry(std::int64_t& offset, std::int64_t file_size);
  [[nodiscard]] std::int64_t find_mark(std::int64_t from, std::int64_t file_size) const;

  Path path_;
  Access access_;
  File file_;
  std::int64_t end_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::int64_t> run_offsets_;
};

}  // namespace boldloop
