#pragma once

#include <array>
#include <cstdint>

#include "volume/volume.h"

namespace boldloop::fieldtrip {

inline constexpr std::uint16_t kVersion = 1;
inline constexpr std::size_t kPrefixBytes = 8;

// The high byte is the kind of request. Its replies have the low bytes kOk and kError.
inline constexpr std::uint16_t kPut = 0x100, kGet = 0x200, kFlush = 0x300, kPutQuietly = 0x500;
inline constexpr std::uint16_t kHeader = 1, kData = 2, kEvents = 3, kOk = 4, kError = 5;

inline constexpr std::uint32_t kNiftiChunk = 5;

// By FieldTrip's type code.
inline constexpr std::array kTypes{VoxelType::kUint8,   VoxelType::kUint8,  VoxelType::kUint16,
                                   VoxelType::kUint32,  VoxelType::kUint64, VoxelType::kInt8,
                                   VoxelType::kInt16,   VoxelType::kInt32,  VoxelType::kInt64,
                                   VoxelType::kFloat32, VoxelType::kFloat64};

}  // namespace boldloop::fieldtrip
