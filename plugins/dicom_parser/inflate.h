#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace boldloop {

enum class Wrapping : std::uint8_t { kNone, kGzip };

// Nothing if the stream is cut short, damaged or larger than the limit.
std::optional<std::string> inflated(std::string_view bytes, Wrapping wrapping,
                                    std::size_t limit_bytes);

}  // namespace boldloop
