#pragma once

#include "base/files.h"
#include "volume/run.h"

namespace boldloop {

// Takes the TR and slice times from an image's BIDS sidecars, if it has any. Unless the TR is
// configured, it refuses one that contradicts a plausible TR in the header.
void apply_sidecar(const Path& image, bool is_tr_configured, RunInfo& info);

Path sidecar_path(const Path& image);
std::string sidecar_json(const RunInfo& info);

}  // namespace boldloop
