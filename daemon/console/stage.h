// All that the participant's page is told, which is no more than it shows.
#pragma once

#include "console/watch.h"
#include "session/setup/study.h"

namespace boldloop {

inline constexpr std::string_view kPicturesPath = "/pictures/";

pb::Stage make_stage(const Study& study, const Watch& watch);

pb::StageVolume for_participant(const pb::Prediction& whole, double age_s);

// For a page that has just been opened: the last feedback, and the last volume.
std::vector<pb::StageVolume> latest_for_participant(const Watch& watch, double now_unix_time_s);

}  // namespace boldloop
