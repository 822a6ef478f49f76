#pragma once

#include "decode/model.h"
#include "proto/comparison.pb.h"
#include "proto/report.pb.h"
#include "review/pages/figure.h"

namespace boldloop {

pb::Page session_page(const pb::SessionReport& report);
pb::Page model_page(const Model& model);
// Once it is concluded.
pb::Page comparison_page(const pb::Comparison& comparison);
pb::Page permutation_page(const pb::PermutationTest& test);

pb::Page bench_page(const pb::BenchReport& report);

// What was timed, in a line.
std::string describe(const pb::BenchReport& report);

// How the recommended config's accuracy was found, and how it stands.
std::string describe_recommendation(const pb::Comparison& comparison);

}  // namespace boldloop
