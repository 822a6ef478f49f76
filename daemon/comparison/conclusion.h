#pragma once

#include "proto/comparison.pb.h"

namespace boldloop {

// From a plan and its participants' results: the candidates' figures, the tests, and the
// recommendation.
pb::Comparison conclude(pb::Comparison comparison);

// The index of the first participant who has pictures of the recommended candidate; else 0.
int illustrated_participant(const pb::Comparison& comparison);

}  // namespace boldloop
