#include "session/record/journal_file.h"

#include <spdlog/spdlog.h>

#include <fstream>
#include <system_error>

#include "base/bytes.h"
#include "base/error.h"
#include "base/gzip.h"
#include "session/record/plausible.h"

namespace boldloop {
namespace {

constexpr std::string_view kJournalTitle = "boldloop journal ";
constexpr std::string_view kRecordMark = "\xB0REC";
// The mark; the sizes of record and payload; the payload's CRC; and that of these and the record.
constexpr int kFrameBytes = 20;
constexpr std::uint32_t kMaxRecordBytes = 64 << 20;

std::string first_line(unsigned format) { return fmt::format("{}{}\n", kJournalTitle, format); }

}  // namespace

bool is_journal(const Path& path) {
  std::string first(kJournalTitle.size(), ' ');
  std::error_code ignored;
  return is_regular_file(path, ignored) &&
         std::ifstream(path).read(first.data(), std::ssize(first)) && first == kJournalTitle;
}

std::optional<std::string> Payload::read_if_sound() const {
  const std::scoped_lock lock(mutex_);
  if (!file_) return bytes_;
  std::string bytes = file_->read(offset_, size_);
  return crc32_of(bytes) == crc32_ ? std::optional(std::move(bytes)) : std::nullopt;
}

std::string Payload::read() const {
  if (auto bytes = read_if_sound()) return std::move(*bytes);
  throw InputError("{}: is damaged at byte {}. Restore it from a copy.", file_->path().string(),
                   offset_);
}

JournalFile::JournalFile(const Path& folder, DiskUse use, const DiskOpener& open)
    : path_(folder / "journal"), use_(use), disk_(open(path_, use)) {
  try {
    check_title();
  } catch (const std::system_error& error) {
    throw InputError("{}: cannot be written ({}). Free some space, or choose another folder.",
                     path_.string(), error.code().message());
  }
}

void JournalFile::check_title() {
  const std::string own = first_line(kJournalFormat), line = read(0, own.size());
  end_ = std::ssize(own);
  has_older_title_ = line == first_line(1);
  if (line == own || has_older_title_) return;
  if (use_ == DiskUse::kAppend && own.starts_with(line)) {
    disk_->write(0, own);
  } else if (line.starts_with(kJournalTitle)) {
    throw InputError("{}: is from a newer release. Upgrade boldloop.", path_.string());
  } else {
    throw InputError("{}: is not a boldloop journal. Choose another folder.", path_.string());
  }
}

std::string JournalFile::read(std::int64_t offset, std::size_t size) const {
  try {
    return disk_->read(offset, size);
  } catch (const std::system_error& error) {
    throw InputError("{}: cannot be read at byte {} ({}). Check the disk, and try again.",
                     path_.string(), offset, error.code().message());
  }
}

void JournalFile::leave_on_disk(Payload& payload, std::int64_t offset, std::uint32_t crc32) {
  const std::scoped_lock lock(payload.mutex_);
  payload.file_ = shared_from_this();
  payload.offset_ = offset;
  payload.crc32_ = crc32;
  std::string().swap(payload.bytes_);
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
  // A power cut can leave the last payload unwritten behind a sound frame. And a damaged model is
  // better known for lost, so that it is made again.
  if ((end == file_size || entry->record.has_model()) &&
      crc32_of(read(end - payload_size, payload_size)) != payload_crc32)
    return nullptr;
  if (payload_size > 0) {
    entry->payload = std::make_shared<Payload>();
    entry->payload->size_ = payload_size;
    leave_on_disk(*entry->payload, end - payload_size, payload_crc32);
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

void JournalFile::read_entries(Extent extent, const OnEntry& on_entry) {
  for (std::int64_t next = extent.start; next < extent.end;) {
    const std::int64_t start = next;
    if (auto entry = read_entry(next, extent.end)) {
      on_entry(std::move(entry), {start, next});
    } else {
      next = find_mark(next + 1, extent.end);
    }
  }
}

void JournalFile::note_run(const Entry& entry, Extent extent) {
  if (!entry.record.has_volume()) return;
  const std::scoped_lock lock(mutex_);
  runs_.try_emplace(entry.record.volume().prediction().run(), extent).first->second.end =
      extent.end;
}

unsigned JournalFile::last_whole_run() const {
  const std::scoped_lock lock(mutex_);
  return runs_.empty() ? 0 : std::max(runs_.rbegin()->first, 1U) - 1;
}

Entries JournalFile::read_run(unsigned number) {
  std::unique_lock lock(mutex_);
  const Extent extent = runs_.contains(number) ? runs_.at(number) : Extent{0, 0};
  lock.unlock();
  Entries entries;
  read_entries(extent, [&](auto entry, Extent) {
    if (entry->record.volume().prediction().run() == number) entries.push_back(std::move(entry));
  });
  return entries;
}

std::optional<pb::Opening> JournalFile::first_opening() {
  std::int64_t offset = std::ssize(first_line(kJournalFormat));
  const auto entry = read_entry(offset, disk_->size());
  return entry && entry->record.has_opening() ? std::optional(entry->record.opening())
                                              : std::nullopt;
}

Entries JournalFile::scan() {
  const std::int64_t file_size = disk_->size();
  Entries entries;
  read_entries({end_, file_size}, [&](auto entry, Extent extent) {
    if (extent.start > end_)
      spdlog::warn("{}: bytes {} to {} are damaged, and their records are lost.", path_.string(),
                   end_, extent.start);
    is_damaged_ = is_damaged_ || extent.start > end_;
    note_run(*entry, extent);
    entries.push_back(std::move(entry));
    end_ = extent.end;
  });

  if (end_ < file_size && use_ == DiskUse::kAppend) {
    spdlog::warn("{}: its last record was cut short, and is dropped.", path_.string());
    disk_->truncate(end_);
  }
  return entries;
}

void JournalFile::append(const Entries& entries) {
  // So that an older release, which would misread what follows, refuses the file.
  const bool upgrades = has_older_title_ && std::ranges::any_of(entries, [](const auto& entry) {
                          return entry->record.has_opening();
                        });
  if (upgrades) disk_->write(0, first_line(kJournalFormat));
  std::vector<std::pair<Extent, std::uint32_t>> written;
  std::int64_t end = end_;
  for (const auto& entry : entries) {
    const std::string record = entry->record.SerializeAsString();
    // Only this thread changes a payload, so it may look without the lock.
    const std::string_view payload = entry->payload ? std::string_view(entry->payload->bytes_) : "";
    const std::uint32_t payload_crc32 = crc32_of(payload);
    std::string head = std::string(kRecordMark) +
                       to_bytes(false, static_cast<std::uint32_t>(record.size()),
                                static_cast<std::uint32_t>(payload.size()), payload_crc32);
    head += to_bytes(false, crc32_of(head + record));
    head += record;
    disk_->write(end, head);
    disk_->write(end + std::ssize(head), payload);
    written.emplace_back(Extent{end, end + std::ssize(head) + std::ssize(payload)}, payload_crc32);
    end = written.back().first.end;
  }
  disk_->sync();

  end_ = end;
  has_older_title_ = has_older_title_ && !upgrades;
  for (std::size_t i = 0; const auto& entry : entries) {
    const auto& [extent, crc32] = written[i++];
    note_run(*entry, extent);
    if (const auto& payload = entry->payload)
      leave_on_disk(*payload, extent.end - static_cast<std::int64_t>(payload->size()), crc32);
  }
}

}  // namespace boldloop
