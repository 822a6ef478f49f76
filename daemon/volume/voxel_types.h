#pragma once

#include "base/error.h"
#include "volume/volume.h"

namespace boldloop {

// Calls `visit` with a value of the C++ type that `code` stands for.
template <typename Visitor>
auto visit_voxel_type(int code, Visitor visit) {
  using enum VoxelType;
  // clang-format off
  switch (code) {
    case static_cast<int>(kUint8): return visit(std::uint8_t{});
    case static_cast<int>(kInt8): return visit(std::int8_t{});
    case static_cast<int>(kUint16): return visit(std::uint16_t{});
    case static_cast<int>(kInt16): return visit(std::int16_t{});
    case static_cast<int>(kUint32): return visit(std::uint32_t{});
    case static_cast<int>(kInt32): return visit(std::int32_t{});
    case static_cast<int>(kUint64): return visit(std::uint64_t{});
    case static_cast<int>(kInt64): return visit(std::int64_t{});
    case static_cast<int>(kFloat32): return visit(float{});
    case static_cast<int>(kFloat64): return visit(double{});
    // clang-format on
    default:
      throw InputError(
          "has voxel type {}, which is not a real number. Use integer or floating-point voxels.",
          code);
  }
}

}  // namespace boldloop
