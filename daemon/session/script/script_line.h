#pragma once

#include "proto/script.pb.h"

namespace boldloop {

// As JSON, without a line break.
std::string line_of(const pb::ScriptRequest& request);

}  // namespace boldloop
