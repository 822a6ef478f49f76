#pragma once

#include <string>
#include <vector>

#include "decode/model.h"

namespace boldloop {

// What a user must hear before trusting a decoder, each with its remedy.
std::vector<std::string> doubts(const TrainingRecord& training);

}  // namespace boldloop
