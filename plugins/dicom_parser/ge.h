#pragma once

#include "plugins/dicom_parser/tags.h"
#include "plugins/formats/piece.h"

namespace boldloop {

// Corrects a slice, as the standard attributes describe and number it, by GE's private ones.
void apply_ge_rules(const Tags& tags, Piece& piece);

}  // namespace boldloop
