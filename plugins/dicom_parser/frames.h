#pragma once

#include "plugins/dicom_parser/tags.h"
#include "plugins/formats/piece.h"

namespace boldloop {

// A piece for each frame, by the vendors' rules. `pixels` holds all frames, or is empty.
Pieces describe_frames(const Tags& file, std::string_view pixels);

// The size of all frames together, uncompressed.
std::size_t pixel_bytes(const Tags& file);

}  // namespace boldloop
