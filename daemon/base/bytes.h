#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <string_view>

#include "base/error.h"

namespace boldloop {

// Reads binary fields one after another, and refuses to pass the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, bool is_big_endian = false)
      : bytes_(bytes), is_big_endian_(is_big_endian) {}

  std::string_view take(std::size_t count) {
    if (count > bytes_.size())
      throw InputError("a field runs past the end of its data. Check the sender or the file.");
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  template <typename T>
  T read() {
    std::array<char, sizeof(T)> field{};
    std::ranges::copy(take(sizeof(T)), field.begin());
    if (is_big_endian_) std::ranges::reverse(field);
    return std::bit_cast<T>(field);
  }

  // A field of fixed width, up to its first NUL.
  std::string_view text(std::size_t width) {
    const std::string_view field = take(width);
    return field.substr(0, field.find('\0'));
  }

  [[nodiscard]] std::size_t remaining() const { return bytes_.size(); }

 private:
  std::string_view bytes_;
  bool is_big_endian_;
};

// The values one after another, with no padding.
template <typename... T>
std::string to_bytes(bool is_big_endian, T... values) {
  std::string bytes;
  const auto append = [&](auto value) {
    auto field = std::bit_cast<std::array<char, sizeof value>>(value);
    if (is_big_endian) std::ranges::reverse(field);
    bytes.append(field.data(), field.size());
  };
  (append(values), ...);
  return bytes;
}

}  // namespace boldloop
