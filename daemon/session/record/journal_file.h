#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "proto/journal.pb.h"
#include "session/record/disk.h"

namespace boldloop {

inline constexpr unsigned kJournalFormat = 2;

class JournalFile;

// A record's voxels or model. It is in memory until the disk has made sure of it.
class Payload {
 public:
  explicit Payload(std::string bytes = {}) : bytes_(std::move(bytes)), size_(bytes_.size()) {}

  // From any thread. Refuses bytes that the disk has damaged.
  [[nodiscard]] std::string read() const;
  // Gives nothing in their place.
  [[nodiscard]] std::optional<std::string> read_if_sound() const;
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
  JournalFile(const Path& folder, DiskUse use, const DiskOpener& open = open_disk);

  // Call it once, before any append(). It leaves payloads on disk, so a long session opens quickly.
  Entries scan();
  // Whether that has had to skip records before the end.
  [[nodiscard]] bool is_damaged() const { return is_damaged_; }
  // Without reading the rest. Absent if the journal does not begin with one.
  std::optional<pb::Opening> first_opening();

  // From any thread: the last run that another has followed on disk, and the volumes of a run.
  [[nodiscard]] unsigned last_whole_run() const;
  Entries read_run(unsigned number);

  // Returns once all would outlast a power cut. If it throws std::system_error, none counts as
  // written: after a failed sync the system may have dropped them, so the next call writes anew.
  void append(const Entries& entries);

  // Less only at the file's end. A disk that fails is an error, and never an end.
  [[nodiscard]] std::string read(std::int64_t offset, std::size_t size) const;
  [[nodiscard]] const Path& path() const { return path_; }

 private:
  struct Extent {
    std::int64_t start, end;
  };

  void check_title();
  void note_run(const Entry& entry, Extent extent);
  void leave_on_disk(Payload& payload, std::int64_t offset, std::uint32_t crc32);
  using OnEntry = std::function<void(std::shared_ptr<Entry>, Extent)>;
  void read_entries(Extent extent, const OnEntry& on_entry);
  std::shared_ptr<Entry> read_entry(std::int64_t& offset, std::int64_t file_size);
  [[nodiscard]] std::int64_t find_mark(std::int64_t from, std::int64_t file_size) const;

  Path path_;
  DiskUse use_;
  std::unique_ptr<Disk> disk_;
  std::int64_t end_ = 0;
  bool has_older_title_ = false, is_damaged_ = false;
  mutable std::mutex mutex_;
  std::map<unsigned, Extent> runs_;  // Where each one's volumes lie.
};

}  // namespace boldloop
