#pragma once

#include "proto/study.pb.h"

namespace boldloop {

// From a plan and its participants' results: the candidates' figures, the tests, and the
// recommendation.
pb::Study conclude(pb::Study study);

}  // namespace boldloop
