#include <fstream>

#include "base/error.h"
#include "plugins/sources/folder/folder_source.h"
#include "volume/nifti_writer.h"

namespace boldloop {
namespace {

// Writes a new subfolder with a NIfTI file for each volume. That keeps every value exactly, and
// carries nothing over from the headers of the scanner's own files.
class FolderSender final : public Sender {
 public:
  FolderSender(const std::string& url, SenderOptions options)
      : options_(std::move(options)),
        folder_(Path(url.substr(url.find(':') + 1)) / ("run-" + random_id())) {
    options_.run.volume_count = 1;
    if (std::error_code error; !create_directories(folder_, error)) {
      throw InputError("{}: cannot be written to ({}). Choose another folder.", url,
                       error.message());
    }
  }

  void send(int index, const PackedVolume& volume) override {
    if (volume.is_missing()) return;
    options_.run.grid = volume.grid;
    NamedBytes file{fmt::format("vol_{:05}.nii", index),
                    nifti_header(options_.run, volume) + volume.bytes};
    const std::string_view half = std::string_view(file.bytes).substr(0, file.bytes.size() / 2);
    if (has_fault("junk", index, 10, 1))
      write(fmt::format("notes_{}.txt", index), "not an image\n");
    if (has_fault("unfinished", index, 20, 2)) write("stray_" + file.name, half);
    if (has_fault("shuffle", index, 7, 4)) {
      held_ = std::move(file);
      return;
    }
    if (has_fault("grow", index, 3, 0)) {
      write(file.name, half);
      std::this_thread::sleep_for(std::chrono::milliseconds(15));
      write(file.name, file.bytes.substr(half.size()), std::ios::app);
    } else if (has_fault("rename", index, 3, 1)) {
      write(file.name + ".tmp", file.bytes);
      rename(folder_ / (file.name + ".tmp"), folder_ / file.name);
    } else {
      write(file.name, file.bytes);
    }
    if (has_fault("twice", index, 5, 3)) write(file.name, file.bytes);
    finish(0);
  }

  void finish(int /*volume_count*/) override {
    if (const auto held = std::exchange(held_, std::nullopt)) write(held->name, held->bytes);
  }

 private:
  struct NamedBytes {
    std::string name, bytes;
  };

  [[nodiscard]] bool has_fault(const std::string& fault, int index, int period, int phase) const {
    return (options_.faults.contains(fault) || options_.faults.contains("all")) &&
           index % period == phase;
  }

  // In place and under its final name, as a scanner does.
  void write(const std::string& name, std::string_view bytes,
             std::ios::openmode mode = std::ios::out) const {
    std::ofstream file(folder_ / name, std::ios::binary | mode);
    if (!(file << bytes << std::flush)) {
      throw std::runtime_error(fmt::format("{}: writing failed. Check the disk's free space.",
                                           (folder_ / name).string()));
    }
  }

  SenderOptions options_;
  Path folder_;
  std::optional<NamedBytes> held_;
};

}  // namespace

std::unique_ptr<Sender> open_folder_sender(const std::string& url, const SenderOptions& options) {
  return std::make_unique<FolderSender>(url, options);
}

}  // namespace boldloop
