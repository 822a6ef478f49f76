#pragma once

#include "base/files.h"
#include "proto/study.pb.h"

namespace boldloop {

inline constexpr std::string_view kStudyFile = "study.json", kRecommendedFile = "recommended.toml";

// Makes the folder, and refuses one that cannot be written.
void open_study_folder(const Path& folder);

// The report, the recommended config and, last of all, study.json.
void write_study(const pb::Study& study, const Path& folder);

std::string study_as_text(const pb::Study& study);
// Without the pictures.
std::string study_as_json(pb::Study study);

}  // namespace boldloop
