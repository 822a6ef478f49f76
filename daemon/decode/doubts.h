#pragma once

#include <string>
#include <vector>

#include "decode/model.h"

namespace boldloop {

// As "correlation of 0.512".
std::string describe_score(const TrainingRecord& training);

// Whether it did too little better than chance to give feedback.
bool is_unfit(const TrainingRecord& training);

// What a user must hear before trusting a decoder, each with its remedy.
std::vector<std::string> doubts(const TrainingRecord& training);

}  // namespace boldloop
