#pragma once

#include "plugins/formats/piece.h"

namespace boldloop {

// Refuses a file that is not whole. GDCM may abort on a damaged one, so call this through a
// DicomParser.
Pieces parse_dicom(std::string_view bytes, Depth depth);

}  // namespace boldloop
