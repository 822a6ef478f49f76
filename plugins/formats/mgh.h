#pragma once

#include "base/files.h"
#include "volume/run.h"

namespace boldloop {

bool looks_like_mgh(std::string_view first_bytes);

// FreeSurfer's .mgh, or .mgz, which is that gzipped.
std::unique_ptr<RunReader> open_mgh(const Path& path);

}  // namespace boldloop
