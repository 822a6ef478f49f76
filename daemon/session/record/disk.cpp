#include "session/record/disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "base/error.h"

namespace boldloop {
namespace {

void require_success(bool is_done) {
  if (!is_done) throw std::system_error(errno, std::generic_category());
}

class FileOnDisk final : public Disk {
 public:
  explicit FileOnDisk(int descriptor) : descriptor_(descriptor) {}
  FileOnDisk(const FileOnDisk&) = delete;
  FileOnDisk& operator=(const FileOnDisk&) = delete;
  ~FileOnDisk() override { close(descriptor_); }

  [[nodiscard]] std::int64_t size() const override {
    const off_t size = lseek(descriptor_, 0, SEEK_END);
    require_success(size >= 0);
    return size;
  }

  [[nodiscard]] std::string read(std::int64_t offset, std::size_t size) const override {
    std::string bytes(size, '\0');
    for (std::size_t done = 0; done < bytes.size();) {
      const ssize_t count =
          pread(descriptor_, &bytes[done], size - done, offset + static_cast<off_t>(done));
      require_success(count >= 0 || errno == EINTR);
      if (count == 0) bytes.resize(done);
      done += std::max<ssize_t>(count, 0);
    }
    return bytes;
  }

  void write(std::int64_t offset, std::string_view bytes) override {
    for (std::size_t done = 0; done < bytes.size();) {
      const ssize_t count =
          pwrite(descriptor_, &bytes[done], bytes.size() - done, offset + static_cast<off_t>(done));
      require_success(count >= 0 || errno == EINTR);
      done += std::max<ssize_t>(count, 0);
    }
  }

  void sync() override { require_success(fdatasync(descriptor_) == 0); }
  void truncate(std::int64_t size) override { require_success(ftruncate(descriptor_, size) == 0); }

 private:
  int descriptor_;
};

}  // namespace

std::unique_ptr<Disk> open_disk(const Path& path, DiskUse use) {
  const bool appends = use == DiskUse::kAppend;
  const Path folder = path.parent_path();
  std::error_code unmade, ignored;
  if (appends && (create_directories(folder, unmade) || (!unmade && is_empty(folder, ignored))))
    permissions(folder, std::filesystem::perms::owner_all, ignored);

  const int opened =
      open(path.c_str(), O_CLOEXEC | O_NONBLOCK | (appends ? O_RDWR | O_CREAT : O_RDONLY),
           S_IRUSR | S_IWUSR);
  if (opened < 0) {
    throw InputError("{}: cannot be opened ({}). Give {}.", path.string(),
                     unmade ? unmade.message() : std::generic_category().message(errno),
                     appends ? "a folder that can be written" : "a session folder");
  }
  auto disk = std::make_unique<FileOnDisk>(opened);
  if (!appends) return disk;
  // Unlike flock(), this lock is not kept alive by a child that outlives the daemon.
  if (lockf(opened, F_TLOCK, 0) != 0)
    throw InputError("{}: is in use by another boldloop. Stop that one, or choose another folder.",
                     folder.string());
  // Or a power cut could take the file's name.
  if (const File listing(std::fopen(folder.c_str(), "re")); listing) fsync(fileno(listing.get()));
  return disk;
}

}  // namespace boldloop
