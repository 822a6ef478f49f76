#pragma once

#include "decode/model.h"

namespace boldloop {

// What a model holds and how well it did in cross-validation.
std::string model_as_text(const Model& model);
std::string model_as_json(const Model& model);

}  // namespace boldloop
