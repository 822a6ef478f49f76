#pragma once

#include "base/files.h"

namespace boldloop {

// For a file that is none of the images that boldloop reads: what it is and what to do with it, as
// a message. Empty if that is not known either.
std::string foreign_format(const Path& path);

}  // namespace boldloop
