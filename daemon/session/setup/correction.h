#pragma once

#include "session/setup/study.h"

namespace boldloop {

// What the study now says otherwise than when the history's runs were made, and what follows from
// it. Absent if nothing does. Refuses a change that would make it another experiment.
std::optional<pb::Correction> find_correction(const History& history, const Study& study);

// The same for the training runs' files of events alone, while the daemon runs. It keeps the
// models.
std::optional<pb::Correction> find_mended_events(const History& history, const Study& study);

// Whether the participant has had feedback that counts, which settles their arm.
bool has_had_feedback(const History& history);

}  // namespace boldloop
