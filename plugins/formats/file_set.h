#pragma once

#include "plugins/formats/series_choice.h"
#include "volume/run.h"

namespace boldloop {

// The run or image in a folder and its subfolders, or in one file; FOLDER#7 picks series 7. It
// reads the headers at once, and the voxels volume by volume.
std::unique_ptr<RunReader> open_file_set(const Path& path, Wanted wanted, const Settings& settings);

}  // namespace boldloop
