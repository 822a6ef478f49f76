#include "plugins/dicom_parser/inflate.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <memory>

namespace boldloop {

std::optional<std::string> inflated(std::string_view bytes, Wrapping wrapping,
                                    std::size_t limit_bytes) {
  constexpr std::size_t kMinStepBytes = 4 << 10, kMaxStepBytes = 1 << 20;
  const auto state = std::make_unique_for_overwrite<inflate_state>();
  isal_inflate_init(state.get());
  if (wrapping == Wrapping::kGzip) state->crc_flag = ISAL_GZIP;
  state->next_in = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  state->avail_in = bytes.size();
  std::string whole;
  while (state->block_state != ISAL_BLOCK_FINISH) {
    if (state->avail_out > 0 || whole.size() >= limit_bytes) return std::nullopt;
    const std::size_t filled = whole.size();
    state->avail_out = std::clamp(filled, kMinStepBytes, kMaxStepBytes);
    whole.resize(filled + state->avail_out);
    state->next_out = reinterpret_cast<unsigned char*>(&whole[filled]);
    if (isal_inflate(state.get()) != ISAL_DECOMP_OK) return std::nullopt;
  }
  whole.resize(whole.size() - state->avail_out);
  return whole;
}

}  // namespace boldloop
