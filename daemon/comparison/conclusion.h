#pragma once

#include "proto/comparison.pb.h"

namespace boldloop {

// From a plan and its participants' results: the candidates' figures, the tests, and the
// recommendation.
pb::Comparison conclude(pb::Comparison comparison);

}  // namespace boldloop
