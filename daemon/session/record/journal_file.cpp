#include "session/record/journal_file.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include <fstream>
#include "base/bytes.h"
#include "base/gzip.h"
#include "session/record/plausible.h"

namespace boldloop {
namespace {

constexpr std::string_view kJournalTitle = "boldloop journal ";
constexpr std::string_view kJournalFirstLine = "boldloop journal 1\n";
constexpr std::string_view kRecordMark = "\xB0REC";
// The mark; the sizes of record and payload; the payload's CRC; and that of these and the record.
constexpr int kFrameBytes = 20;
constexpr std::uint32_t kMaxRecordBytes = 64 << 20;

void require_success(bool is_done) {
  if (!is_done) throw std::system_error(errno, std::generic_category());
}

void write_at(int descriptor, std::string_view bytes, std::int64_t offset) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pwrite(descriptor, &bytes[done], bytes.size() - done, offset + static_cast<off_t>(done));
    require_success(count >= 0 || errno == EINTR);
    done += std::max<ssize_t>(count, 0);
  }
}

}  // namespace

bool is_journal(const Path& path) {
  std::string first(kJournalTitle.size(), ' ');
  std::error_code ignored;
  return is_regular_file(path, ignored) &&
         std::ifstream(path).read(first.data(), std::ssize(first)) && first == kJournalTitle;
}

std::string Payload::read() const {
  const std::scoped_lock lock(mutex_);
  if (!file_) return bytes_;
  std::string bytes = file_->read(offset_, size_);
  if (crc32_of(bytes) != crc32_)
    throw InputError("{}: is damaged at byte {}. Restore it from a copy.", file_->path().string(),
                     offset_);
  return bytes;
}

JournalFile::JournalFile(const Path& folder, Access access)
    : path_(folder / "journal"), access_(access) {
  const bool appends = access == Access::kAppend;
  std::error_code unmade, ignored;
  if (appends && (create_directories(folder, unmade) || (!unmade && is_empty(folder, ignored))))
    permissions(folder, std::filesystem::perms::owner_all, ignored);

  const int opened =
      open(path_.c_str(), O_CLOEXEC | O_NONBLOCK | (appends ? O_RDWR | O_CREAT : O_RDONLY),
           S_IRUSR | S_IWUSR);
  if (opened < 0) {
    throw InputError("{}: cannot be opened ({}). Give {}.", path_.string(),
                     unmade ? unmade.message() : std::generic_category().message(errno),
                     appends ? "a folder that can be written" : "a session folder");
  }
  file_.reset(fdopen(opened, "r"));
  // Unlike flock(), this lock is not kept alive by a child that outlives the daemon.
  if (appends && lockf(opened, F_TLOCK, 0) != 0)
    throw InputError("{}: is in use by another boldloop. Stop that one, or choose another folder.",
                     folder.string());
  try {
    check_title();
  } catch (const std::system_error& error) {
    throw InputError("{}: cannot be written ({}). Free some space, or choose another folder.",
                     path_.string(), error.code().message());
  }
}

void JournalFile::check_title() {
  const std::string line = read(0, kJournalFirstLine.size());
  end_ = std::ssize(kJournalFirstLine);
  if (line == kJournalFirstLine) return;
  if (access_ == Access::kAppend && kJournalFirstLine.starts_with(line)) {
    write_at(descriptor(), kJournalFirstLine, 0);
    const File folder(std::fopen(path_.parent_path().c_str(), "re"));
    if (folder) fsync(fileno(folder.get()));  // Or a power cut could take the file's name.
  } else if (line.starts_with(kJournalTitle)) {
    throw InputError("{}: is from a newer release. Upgrade boldloop.", path_.string());
  } else {
    throw InputError("{}: is not a boldloop journal. Choose another folder.", path_.string());
  }
}

std::string JournalFile::read(std::int64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(pread(descriptor(), bytes.data(), size, offset), 0));
  return bytes;
}

// Null unless a whole record starts there. It then moves `offset` past it.
std::shared_ptr<Entry> JournalFile::read_entry(std::int64_t& offset, std::int64_t file_size) {
  const std::string frame = read(offset, kFrameBytes);
  if (frame.size() < kFrameBytes || !frame.starts_with(kRecordMark)) return nullptr;
  const auto [mark, record_size, payload_size, payload_crc32, crc32] =
      ByteReader(frame).read<std::array<std::uint32_t, 5>>();
  const std::int64_t end = offset + kFrameBytes + record_size + payload_size;
  if (record_size > kMaxRecordBytes || end > file_size) return nullptr;
  const std::string record = read(offset + kFrameBytes, record_size);
  auto entry = std::make_shared<Entry>();
  if (crc32_of(frame.substr(0, kFrameBytes - 4) + record) != crc32 ||
      !entry->record.ParseFromString(record) || !is_plausible(entry->record))
    return nullptr;
  // A power cut can leave the last payload unwritten behind a sound frame.
  if (end == file_size && crc32_of(read(end - payload_size, payload_size)) != payload_crc32)
    return nullptr;
  if (payload_size > 0) {
    entry->payload = std::make_shared<Payload>();
    entry->payload->size_ = payload_size;
    entry->payload->file_ = shared_from_this();
    entry->payload->offset_ = end - payload_size;
    entry->payload->crc32_ = payload_crc32;
  }
  offset = end;
  return entry;
}

std::int64_t JournalFile::find_mark(std::int64_t from, std::int64_t file_size) const {
  constexpr int kStrideBytes = 1 << 16;
  for (; from < file_size; from += kStrideBytes) {
    const std::size_t at = read(from, kStrideBytes + kRecordMark.size() - 1).find(kRecordMark);
    if (at != std::string::npos) return from + static_cast<std::int64_t>(at);
  }
  return file_size;
}

void JournalFile::read_entries(std::int64_t from, std::int64_t to, const OnEntry& on_entry) {
  while (from < to) {
    const std::int64_t start = from;
    if (auto entry = read_entry(from, to)) {
      on_entry(std::move(entry), start, from);
    } else {
      from = find_mark(from + 1, to);
    }
  }
}

void JournalFile::note_run(const Entry& entry, std::int64_t offset) {
  const std::scoped_lock lock(mutex_);
  if (entry.record.has_run_begin()) run_offsets_.push_back(offset);
}

std::size_t JournalFile::whole_run_count() const {
  const std::scoped_lock lock(mutex_);
  return run_offsets_.empty() ? 0 : run_offsets_.size() - 1;
}

Entries JournalFile::read_run(int number) {
  std::unique_lock lock(mutex_);
  const std::int64_t from = run_offsets_.at(number - 1), to = run_offsets_.at(number);
  lock.unlock();
  Entries entries;
  read_entries(from, to, [&](auto entry, auto, auto) {
    if (entry->record.has_volume()) entries.push_back(std::move(entry));
  });
  return entries;
}

Entries JournalFile::scan() {
  const std::int64_t file_size = lseek(descriptor(), 0, SEEK_END);
  Entries entries;
  read_entries(end_, file_size, [&](auto entry, std::int64_t start, std::int64_t end) {
    if (start > end_)
      spdlog::warn("{}: bytes {} to {} are damaged, and their records are lost.", path_.string(),
                   end_, start);
    note_run(*entry, start);
    entries.push_back(std::move(entry));
    end_ = end;
  });

  if (end_ < file_size && access_ == Access::kAppend) {
    spdlog::warn("{}: its last record was cut short, and is dropped.", path_.string());
    require_success(ftruncate(descriptor(), end_) == 0);
  }
  return entries;
}

void JournalFile::append(const Entry& entry) {
  const std::string record = entry.record.SerializeAsString();
  // Only this thread changes a payload, so it may look without the lock.
  const std::string_view payload = entry.payload ? std::string_view(entry.payload->bytes_) : "";
  const std::uint32_t payload_crc32 = crc32_of(payload);
  std::string head = std::string(kRecordMark) +
                     to_bytes(false, static_cast<std::uint32_t>(record.size()),
                              static_cast<std::uint32_t>(payload.size()), payload_crc32);
  head += to_bytes(false, crc32_of(head + record)) + record;
  write_at(descriptor(), head, end_);
  write_at(descriptor(), payload, end_ + std::ssize(head));
  note_run(entry, end_);
  end_ += std::ssize(head) + std::ssize(payload);
  if (!entry.payload) return;
  const std::scoped_lock lock(entry.payload->mutex_);
  entry.payload->file_ = shared_from_this();
  entry.payload->offset_ = end_ - std::ssize(payload);
  entry.payload->crc32_ = payload_crc32;
  std::string().swap(entry.payload->bytes_);
}

void JournalFile::sync() const { require_success(fdatasync(descriptor()) == 0); }

}  // namespace boldloop
