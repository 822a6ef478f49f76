#include "base/files.h"

#include <unistd.h>

#include <array>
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
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (const auto count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    bytes.append(chunk.data(), count);
    if (bytes.size() > limit_bytes) {
      throw InputError("is larger than the limit of {} MiB. Check that it is the right file.",
                       limit_bytes >> 20);
    }
  }
  if (std::ferror(file.get()) != 0) {
    throw InputError("cannot be read ({}). Check the disk.", system_cause());
  }
  return bytes;
}

AtomicFile::AtomicFile(const Path& path) {
  std::error_code error;
  path_ = std::filesystem::weakly_canonical(path, error);  // Writes through a link.
  const auto status = std::filesystem::status(path_, error);
  // Renaming over a device such as /dev/null would replace it.
  if (!path_.has_filename() || (exists(status) && !is_regular_file(status))) {
    throw InputError("{}: is not a regular file. Give a file name.", path.string());
  }
  temporary_ = path_.parent_path() / fmt::format(".boldloop-{:08x}.part", std::random_device()());
  file_.reset(std::fopen(temporary_.c_str(), "wbxe"));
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
}

void AtomicFile::commit() {
  if (std::fflush(file_.get()) != 0 || fsync(fileno(file_.get())) != 0 ||
      std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    fail_writing(path_);
  }
}

void write_file(const Path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace boldloop
