#pragma once

#include "base/files.h"
#include "volume/run.h"

namespace boldloop {

Path sidecar_path(const Path& image);
std::string sidecar_json(const RunInfo& info);

}  // namespace boldloop
