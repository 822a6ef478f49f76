#pragma once

#include "base/files.h"
#include "volume/run.h"

namespace boldloop {

bool looks_like_afni_head(std::string_view first_bytes);

// An AFNI data set, by its HEAD file.
std::unique_ptr<RunReader> open_brik(const Path& head);

}  // namespace boldloop
