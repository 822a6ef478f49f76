#pragma once

#include <string>

#include "volume/grid.h"

namespace boldloop {

namespace pb {
class Volume;
}

struct Volume {
  Grid grid;
  Eigen::ArrayXf voxels;
};

// Numbered as NIfTI's datatype codes.
enum class VoxelType : std::uint16_t {
  kUint8 = 2,
  kInt16 = 4,
  kInt32 = 8,
  kFloat32 = 16,
  kFloat64 = 64,
  kInt8 = 256,
  kUint16 = 512,
  kUint32 = 768,
  kInt64 = 1024,
  kUint64 = 1280,
};

// Refuses a code that is none of the above.
VoxelType checked_voxel_type(int code);
std::size_t voxel_bytes(VoxelType type);

// A volume as it is stored and sent: value = slope * stored + intercept.
struct PackedVolume {
  Grid grid;
  VoxelType type = VoxelType::kFloat32;
  double slope = 1;
  double intercept = 0;
  std::string bytes;  // Empty for a volume that is missing.

  [[nodiscard]] bool is_missing() const { return bytes.empty(); }
  [[nodiscard]] std::size_t size_bytes() const { return grid.voxel_count() * voxel_bytes(type); }
  [[nodiscard]] bool is_scaled_like(const PackedVolume& other) const {
    return type == other.type && slope == other.slope && intercept == other.intercept;
  }

  void swap_bytes();

  // As in NIfTI, a slope of 0 stands for no scaling.
  void set_scaling(double new_slope, double new_intercept);
};

// The same, in memory that is somebody else's.
struct VolumeView {
  VolumeView(Grid its_grid, VoxelType its_type, std::string_view its_bytes)
      : grid(std::move(its_grid)), type(its_type), bytes(its_bytes) {}
  VolumeView(const PackedVolume& volume)
      : grid(volume.grid),
        type(volume.type),
        slope(volume.slope),
        intercept(volume.intercept),
        bytes(volume.bytes) {}

  [[nodiscard]] bool is_missing() const { return bytes.empty(); }

  Grid grid;
  VoxelType type;
  double slope = 1, intercept = 0;
  std::string_view bytes;
};

// Refuses voxels that do not fill the grid.
void check_whole(const PackedVolume& volume);

// Reuses the memory of `volume`.
void unpack(const VolumeView& packed, Volume& volume);

Volume unpacked(const PackedVolume& packed);
PackedVolume pack(const Volume& volume);
// The same values as unscaled 32-bit floats.
PackedVolume as_float(const PackedVolume& packed);

// Both move the voxels. The second refuses a grid or type that is unusable.
void to_proto(PackedVolume volume, pb::Volume& message);
PackedVolume take_volume(pb::Volume& message);

}  // namespace boldloop
