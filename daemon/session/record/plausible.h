#pragma once

#include "proto/journal.pb.h"

namespace boldloop {

// Whether the daemon could have written it. Readers rely on these ranges, and a checksum proves
// only that bytes are unchanged.
bool is_plausible(const pb::Record& record);

}  // namespace boldloop
