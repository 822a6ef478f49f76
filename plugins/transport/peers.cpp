#include "plugins/transport/peers.h"

#include <random>

#include "base/error.h"

namespace boldloop {

void refuse_missing(int index, const PackedVolume& volume) {
  if (volume.is_missing()) {
    throw InputError(
        "volume {} is missing, and this protocol cannot leave a gap. Use zmq or a folder.", index);
  }
}

PackedVolume as_short_or_float(const PackedVolume& volume) {
  return volume.is_scaled_like({.grid = {}, .type = VoxelType::kInt16, .bytes = {}})
             ? volume
             : as_float(volume);
}

std::string random_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace boldloop
