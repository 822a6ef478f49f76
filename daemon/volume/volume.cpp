#include "volume/volume.h"

#include <nifti2_io.h>

#include <bit>
#include <span>

#include "base/error.h"
#include "proto/volume.pb.h"
#include "volume/voxel_types.h"

namespace boldloop {
namespace {

static_assert(std::endian::native == std::endian::little, "Files and messages are little-endian.");

// In blocks of a fixed size, which the compiler turns into vector instructions.
template <typename Stored>
void scale_into(const Stored* stored, float slope, float intercept, std::span<float> values) {
  constexpr std::size_t kBlock = 32;
  const auto scale = [=](Stored value) { return (static_cast<float>(value) * slope) + intercept; };
  std::size_t i = 0;
  for (; i + kBlock <= values.size(); i += kBlock) {
    for (std::size_t j = 0; j < kBlock; ++j) values[i + j] = scale(stored[i + j]);
  }
  for (; i < values.size(); ++i) values[i] = scale(stored[i]);
}

}  // namespace

VoxelType checked_voxel_type(int code) {
  return visit_voxel_type(code, [&](auto) { return static_cast<VoxelType>(code); });
}

std::size_t voxel_bytes(VoxelType type) {
  return visit_voxel_type(static_cast<int>(type), [](auto value) { return sizeof(value); });
}

void PackedVolume::set_scaling(double new_slope, double new_intercept) {
  slope = new_slope == 0 ? 1 : new_slope;
  intercept = new_slope == 0 ? 0 : new_intercept;
}

void unpack(const VolumeView& packed, Volume& volume) {
  volume.grid = packed.grid;
  volume.voxels.resize(packed.grid.voxel_count());
  visit_voxel_type(static_cast<int>(packed.type), [&]<typename Stored>(Stored) {
    scale_into(reinterpret_cast<const Stored*>(packed.bytes.data()),
               static_cast<float>(packed.slope), static_cast<float>(packed.intercept),
               std::span(volume.voxels.data(), volume.voxels.size()));
  });
}

void PackedVolume::swap_bytes() {
  const auto size = static_cast<int>(voxel_bytes(type));
  if (size > 1) nifti_swap_Nbytes(std::ssize(bytes) / size, size, bytes.data());
}

PackedVolume pack(const Volume& volume) {
  return {.grid = volume.grid,
          .bytes = {reinterpret_cast<const char*>(volume.voxels.data()),
                    volume.voxels.size() * sizeof(float)}};
}

Volume unpacked(const PackedVolume& packed) {
  Volume volume;
  unpack(packed, volume);
  return volume;
}

PackedVolume as_float(const PackedVolume& packed) { return pack(unpacked(packed)); }

void to_proto(PackedVolume volume, pb::Volume& message) {
  to_proto(volume.grid, *message.mutable_grid());
  message.set_voxel_type(static_cast<pb::VoxelType>(volume.type));
  message.set_voxels(std::move(volume.bytes));
  message.set_slope(volume.slope);
  message.set_intercept(volume.intercept);
}

PackedVolume take_volume(pb::Volume& message) {
  PackedVolume volume{.grid = from_proto(message.grid()),
                      .type = checked_voxel_type(message.voxel_type()),
                      .bytes = std::move(*message.mutable_voxels())};
  volume.set_scaling(message.slope(), message.intercept());
  if (!volume.is_missing()) check_whole(volume);
  return volume;
}

void check_whole(const PackedVolume& volume) {
  if (volume.bytes.size() != volume.size_bytes()) {
    throw InputError(
        "it has {} bytes of voxels, but its grid and type need {}. Send whole volumes.",
        volume.bytes.size(), volume.size_bytes());
  }
}

}  // namespace boldloop
