#pragma once

#include "session/record/history.h"

namespace boldloop {

// Reads session.previous. It puts the day, threshold, arm and donors into `opening`, and returns
// the model, if there is one. Refuses a session that this one cannot follow.
std::optional<Model> carry_over(const Assignments& user, pb::Opening& opening);

}  // namespace boldloop
