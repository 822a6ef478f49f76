#pragma once

#include "base/files.h"
#include "proto/comparison.pb.h"

namespace boldloop {

inline constexpr std::string_view kComparisonFile = "study.json",
                                  kRecommendedFile = "recommended.toml";

// Makes the folder, and refuses one that cannot be written.
void open_comparison_folder(const Path& folder);

// The report, the recommended config and, last of all, study.json.
void write_comparison(const pb::Comparison& comparison, const Path& folder);

std::string comparison_as_text(const pb::Comparison& comparison);
// Without the pictures.
std::string comparison_as_json(pb::Comparison comparison);

}  // namespace boldloop
