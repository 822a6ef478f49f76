#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "base/files.h"

namespace boldloop {

// The bytes of a journal. Each function throws std::system_error if the disk fails.
class Disk {
 public:
  virtual ~Disk() = default;

  [[nodiscard]] virtual std::int64_t size() const = 0;
  // From any thread. It gives less only at the end.
  [[nodiscard]] virtual std::string read(std::int64_t offset, std::size_t size) const = 0;
  virtual void write(std::int64_t offset, std::string_view bytes) = 0;
  virtual void sync() = 0;
  virtual void truncate(std::int64_t size) = 0;
};

enum class DiskUse : std::uint8_t { kRead, kAppend };

// To append, it creates the folder if need be, and refuses a file that another process has open.
std::unique_ptr<Disk> open_disk(const Path& path, DiskUse use);
using DiskOpener = std::function<std::unique_ptr<Disk>(const Path&, DiskUse)>;

}  // namespace boldloop
