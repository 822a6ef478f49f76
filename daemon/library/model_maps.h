#pragma once

#include "decode/model.h"

namespace boldloop {

// Goes through what the model learned, as images whose names are safe for files.
void for_each_map(const Model& model,
                  const std::function<void(const std::string& name, const Volume&)>& take);

void write_maps(const Model& model, const Path& folder);

}  // namespace boldloop
