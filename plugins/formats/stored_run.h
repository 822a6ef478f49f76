#pragma once

#include "base/settings.h"
#include "volume/run.h"

namespace boldloop {

// A run in any format: one image file, or a folder of scanner files. The settings choose among
// series and echoes, and replace dummies. Its TR may be missing or implausible.
std::unique_ptr<RunReader> open_stored_run(const Path& path, const Settings& settings);

// A single volume, such as a mask or an anatomical scan, in any format.
std::unique_ptr<RunReader> open_stored_image(const Path& path);

// A run if the path holds one, and otherwise a single volume.
std::unique_ptr<RunReader> open_stored_scan(const Path& path, const Settings& settings);

}  // namespace boldloop
