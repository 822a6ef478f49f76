#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace boldloop {

using Path = std::filesystem::path;

struct FileCloser {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

// These two leave it to the caller to name the file in an error.
File open_file(const Path& path);
std::string read_file(const Path& path, std::size_t limit_bytes);

// The file beside `path` with its name but one of these endings, in lower or upper case. The second
// refuses to go on without one.
std::optional<Path> find_companion(const Path& path, const std::vector<std::string>& endings);
Path companion(const Path& path, const std::vector<std::string>& endings);

// Whatever shows a participant's head is for its owner alone.
enum class Audience : std::uint8_t { kAsUsual, kOwner };

// Appears under its name, whole, at commit(). Until then an older file of that name is untouched.
class AtomicFile {
 public:
  explicit AtomicFile(const Path& path, Audience audience = Audience::kAsUsual);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  Path path_, temporary_;
  File file_;
  std::size_t unsynced_bytes_ = 0;
};

void write_file(const Path& path, std::string_view bytes, Audience audience = Audience::kAsUsual);

}  // namespace boldloop
