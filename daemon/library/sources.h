// Where inputs come from: files, as on the command line, or a caller's memory.
#pragma once

#include <variant>

#include "design/events.h"
#include "preprocess/placement.h"
#include "volume/run.h"

namespace boldloop {

// Voxels that the caller keeps, as NumPy lays them out.
struct ArrayImage {
  RunInfo info;
  VoxelType type;
  const char* data;
  Eigen::Array<std::int64_t, 4, 1> strides_bytes;

  // It is copied into `room` only if its voxels do not lie in order.
  [[nodiscard]] VolumeView volume(int index, std::string& room) const;
};

class ImageSource {
 public:
  ImageSource(Path path) : source_(std::move(path)) {}
  ImageSource(ArrayImage array) : source_(std::move(array)) {}

  [[nodiscard]] std::string name() const;
  // With a checked TR.
  [[nodiscard]] std::unique_ptr<RunReader> open_run(const Settings& settings) const;
  [[nodiscard]] NamedImage read_mask() const;

 private:
  std::variant<Path, ArrayImage> source_;
};

struct EventsSource {
  std::vector<std::string> files;
  // In their place: a table's text, and its name for messages.
  std::string table{}, name{};  // NOLINT(readability-redundant-member-init): they may be left out.

  [[nodiscard]] bool is_empty() const { return files.empty() && table.empty(); }
  [[nodiscard]] Events read(double tr_s, const Settings& settings, const RunPlace& place) const;
};

}  // namespace boldloop
