#pragma once

#include "plugins/dicom_parser/siemens.h"
#include "plugins/formats/piece.h"

namespace boldloop {

// Numbers a frame's volume, and corrects what the standard attributes gave, by its maker's habits.
void apply_vendor_rules(const Tags& tags, const SiemensHeader& siemens, Piece& piece);

// Canon calls every volume the first.
bool may_not_count_volumes(const Piece& piece);

// Leaves the counting of slices and volumes to what is seen when a slice comes again.
void doubt_volume_number(Piece& piece);

}  // namespace boldloop
