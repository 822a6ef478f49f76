#pragma once

#include "base/files.h"
#include "plugins/formats/piece.h"

namespace boldloop {

bool looks_like_par(std::string_view first_bytes);

// Philips PAR/REC, version 4 or later: a piece for each magnitude image.
Pieces read_parrec(const Path& par, Depth depth);

}  // namespace boldloop
