#pragma once

#include "decode/model.h"

namespace boldloop {

// The reference volume and, on its grid, what each classifier learned.
void write_maps(const Model& model, const Path& folder);

}  // namespace boldloop
