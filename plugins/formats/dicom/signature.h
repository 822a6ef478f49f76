#pragma once

#include <algorithm>
#include <string_view>

namespace boldloop {

inline constexpr std::size_t kDicomPreambleBytes = 128;

inline bool looks_like_dicom(std::string_view first_bytes) {
  using std::string_view_literals::operator""sv;
  // Older exports have no preamble, and begin with an element of group 8.
  return first_bytes.substr(std::min(kDicomPreambleBytes, first_bytes.size()))
             .starts_with("DICM") ||
         (first_bytes.starts_with("\x08\0"sv) && first_bytes.size() > kDicomPreambleBytes &&
          first_bytes[3] == 0);
}

}  // namespace boldloop
