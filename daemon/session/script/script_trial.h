#pragma once

#include "session/setup/study.h"

namespace boldloop {

// Before the scan, in a process of its own: loads the study's script, and gives it a made-up
// volume. Refuses a script that fails, unless the volume's being made up could be the cause.
void try_script(const Study& study);

}  // namespace boldloop
