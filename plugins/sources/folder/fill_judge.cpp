#include "plugins/sources/folder/fill_judge.h"

#include <unistd.h>
#include <array>
#include <utility>

namespace boldloop {

namespace {

constexpr std::size_t kZeroAllowanceBytes = 4096;
constexpr std::chrono::milliseconds kStillFor(300), kStillWithHoleFor(5000);

struct FileEnd {
  std::size_t zero_bytes = 0;
  bool has_hole = false;
};

FileEnd end_of(const Path& path, std::size_t size) {
  const File file = open_file(path);
  const int descriptor = fileno(file.get());
  FileEnd end;
  std::array<char, 1 << 14> chunk{};
  for (std::size_t at = size; at > 0 && at + end.zero_bytes == size;) {
    const std::size_t count = std::min(at, chunk.size());
    at -= count;
    if (pread(descriptor, chunk.data(), count, static_cast<off_t>(at)) !=
        static_cast<ssize_t>(count))
      break;
    end.zero_bytes += count - 1 - std::string_view(chunk.data(), count).find_last_not_of('\0');
  }
  const off_t hole = lseek(descriptor, 0, SEEK_HOLE);
  end.has_hole = hole >= 0 && std::cmp_less(hole, size);
  return end;
}

}  // namespace

bool FillJudge::is_filled(const Path& path, std::size_t size, TreeWatcher::Sign sign,
                          Clock::duration still_for) {
  if (sign == TreeWatcher::Sign::kRenamed) return true;
  const FileEnd end = end_of(path, size);
  if (end.zero_bytes <= usual_zero_bytes_ + kZeroAllowanceBytes &&
      (usual_has_hole_ || !end.has_hole))
    return true;
  if (sign == TreeWatcher::Sign::kClosed && !end.has_hole) return true;
  if (still_for < (end.has_hole && !usual_has_hole_ ? kStillWithHoleFor : kStillFor)) return false;
  if (end.zero_bytes < size) {
    usual_zero_bytes_ = end.zero_bytes;
    usual_has_hole_ = end.has_hole;
  }
  return true;
}

}  // namespace boldloop
