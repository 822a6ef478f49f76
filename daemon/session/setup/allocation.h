#pragma once

#include "base/files.h"
#include "proto/journal.pb.h"

namespace boldloop {

// The bytes of a file that deals the arms out at random, in shuffled blocks that keep them level.
// It hides the arms from a look, and shows any change; it cannot stop someone who sets out to read
// it.
std::string seal_allocation(const std::vector<std::string>& participants,
                            const std::vector<pb::Arm>& arms);

pb::Allocation read_allocation(const Path& path);
pb::Arm unseal(const pb::Allocation::Participant& participant);

}  // namespace boldloop
