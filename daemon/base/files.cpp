#include "base/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <boost/algorithm/string.hpp>
#include <cerrno>
#include <random>
#include <system_error>

#include "base/error.h"

namespace boldloop {
namespace {

std::string system_cause() { return std::generic_category().message(errno); }

[[noreturn]] void fail_writing(const Path& path) {
  throw std::runtime_error(fmt::format("{}: writing failed ({}). Check the disk's free space.",
                                       path.string(), system_cause()));
}

}  // namespace

File open_file(const Path& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    throw InputError("is a folder. Give a file.");
  }
  File file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw InputError("cannot be opened ({}). Check the path.", system_cause());
  return file;
}

std::string read_file(const Path& path, std::size_t limit_bytes) {
  const File file = open_file(path);
  std::error_code unknown;
  const std::size_t size = std::filesystem::file_size(path, unknown);
  // One read for an ordinary file; more for a pipe, or for a file that is still growing.
  std::string bytes;
  for (std::size_t room = unknown ? 1 << 16 : size + 1, filled = 0;;
       room = std::max<std::size_t>(filled, 1 << 16)) {
    if ((unknown ? filled : std::max(filled, size)) > limit_bytes) {
      throw InputError("is larger than the limit of {} MiB. Check that it is the right file.",
                       limit_bytes >> 20);
    }
    bytes.resize(filled + room);
    filled += std::fread(&bytes[filled], 1, room, file.get());
    if (filled < bytes.size()) {
      bytes.resize(filled);
      break;
    }
  }
  if (std::ferror(file.get()) != 0) {
    throw InputError("cannot be read ({}). Check the disk.", system_cause());
  }
  return bytes;
}

std::optional<Path> find_companion(const Path& path, const std::vector<std::string>& endings) {
  const Path base = path.parent_path() / (path.extension() == ".gz" ? path.stem() : path).stem();
  for (const std::string& ending : endings) {
    for (const std::string& spelling :
         {ending, boost::ireplace_last_copy(boost::to_upper_copy(ending), ".GZ", ".gz")}) {
      Path candidate = base.string() + spelling;
      if (std::error_code ignored; is_regular_file(candidate, ignored)) return candidate;
    }
  }
  return std::nullopt;
}

Path companion(const Path& path, const std::vector<std::string>& endings) {
  if (const auto found = find_companion(path, endings)) return *found;
  throw InputError("has no {} file beside it. Copy both files.", endings.front());
}

AtomicFile::AtomicFile(const Path& path, Audience audience) {
  std::error_code error;
  path_ = std::filesystem::weakly_canonical(path, error);  // Writes through a link.
  const auto status = std::filesystem::status(path_, error);
  // Renaming over a device such as /dev/null would replace it.
  if (!path_.has_filename() || (exists(status) && !is_regular_file(status))) {
    throw InputError("{}: is not a regular file. Give a file name.", path.string());
  }
  temporary_ = path_.parent_path() / fmt::format(".boldloop-{:08x}.part", std::random_device()());
  const int opened = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                          audience == Audience::kOwner ? 0600 : 0666);
  if (opened >= 0) file_.reset(fdopen(opened, "wb"));
  if (!file_) {
    throw InputError("{}: cannot be written ({}). Choose a folder that exists and is writable.",
                     path.string(), system_cause());
  }
}

AtomicFile::~AtomicFile() {
  std::error_code ignored;
  std::filesystem::remove(temporary_, ignored);
}

void AtomicFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail_writing(path_);
  // The disk starts now, so that commit() has little to wait for.
  constexpr std::size_t kBatchBytes = 4 << 20;
  unsynced_bytes_ += bytes.size();
  if (unsynced_bytes_ < kBatchBytes) return;
  sync_file_range(fileno(file_.get()), 0, 0, SYNC_FILE_RANGE_WRITE);
  unsynced_bytes_ = 0;
}

void AtomicFile::commit() {
  if (std::fflush(file_.get()) != 0 || fsync(fileno(file_.get())) != 0 ||
      std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    fail_writing(path_);
  }
}

void write_file(const Path& path, std::string_view bytes, Audience audience) {
  AtomicFile file(path, audience);
  file.write(bytes);
  file.commit();
}

}  // namespace boldloop
