#pragma once

#include <string>

#include "volume/grid.h"

namespace boldloop {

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
  std::string bytes;

  // As in NIfTI, a slope of 0 stands for no scaling.
  void set_scaling(double new_slope, double new_intercept);
};

// Reuses the memory of `volume`.
void unpack(const PackedVolume& packed, Volume& volume);

}  // namespace boldloop
