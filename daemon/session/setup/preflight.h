// All that can be known to be wrong with a study before its runs are scanned. Checks throw.
#pragma once

#include "session/setup/study.h"

namespace boldloop {

// The model's, or else those that training will find. Empty if only the markers will tell.
std::vector<std::string> known_classes(const Study& study, const Model* model);

// False where the feedback needs none, and the training runs have one class, as a localiser may.
bool wants_classifier(const Study& study);

// Before the first scan.
void preflight(const Study& study);

// These two do not keep the daemon from starting. Each is about the plan from this place on, and
// gives the cause and the remedy, or "".
std::string lack_of_blocks(const Study& study, int place);
std::string lack_of_rest(const Study& study, int place);

// For the training to come, once the session has a reference. It may fit the template, so it is
// slow.
void preflight_training(const Study& study, const Model& base);

// Refuses a kind of feedback that a model of these settings cannot give.
void check_kind_fits(const Settings& settings);

// Once they are placed, since two files may hold one region.
void check_regions_differ(const Study& study, const Reference& reference);

// The model is null if it is yet to be trained.
void check_targets(const Study& study, const Model* model);
void check_target(const Study& study, const std::string& name, const Model* model);

}  // namespace boldloop
