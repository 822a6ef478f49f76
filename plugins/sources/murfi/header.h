#pragma once

#include <array>
#include <cstdint>

namespace boldloop {

// As it lies on the wire: little-endian, with each field at its natural alignment.
struct MurfiHeader {
  std::array<char, 8> magic;
  std::int32_t version;
  std::array<char, 64> series_uid, scan_type;
  std::array<char, 16> image_type;
  std::array<char, 256> note;
  std::array<char, 16> data_type;
  std::uint8_t is_little_endian, is_mosaic;
  std::array<double, 3> spacing_mm;
  double gap_mm;
  std::array<std::int32_t, 3> size;
  std::array<float, 16> to_world_mm;
  std::int32_t tr_ms, delay_ms, volume_number, volume_count;
  std::uint8_t is_moco;
  std::array<char, 5> moco_order;
  std::array<double, 6> moco_motion;
};
static_assert(sizeof(MurfiHeader) == 616);

}  // namespace boldloop
