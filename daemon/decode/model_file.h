#pragma once

#include "base/files.h"
#include "decode/model.h"

namespace boldloop {

std::string serialise(const Model& model);

// Refuses a file that is damaged, inconsistent or from a newer release.
Model parse_model(const std::string& bytes);
Model read_model(const Path& path);

}  // namespace boldloop
