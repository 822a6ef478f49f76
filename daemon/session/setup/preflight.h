// All that can be known to be wrong with a study before its runs are scanned. Each function throws.
#pragma once

#include "session/setup/study.h"

namespace boldloop {

// Before the first scan.
void preflight(const Study& study);

// For the training to come, once the session has a reference. It may fit the template, so it is
// slow.
void preflight_training(const Study& study, const Model& base);

// Once they are placed, since two files may hold one region.
void check_regions_differ(const Study& study, const Reference& reference);

// The model is null if it is yet to be trained.
void check_targets(const Study& study, const Model* model);
void check_target(const Study& study, const std::string& name, const Model* model);

}  // namespace boldloop
