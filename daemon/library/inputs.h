#pragma once

#include "library/decoding.h"
#include "train/train.h"

namespace boldloop {

// A run with a checked TR.
std::unique_ptr<RunReader> open_run(const Path& path, const Settings& settings);

// For commands whose output has no way to show a gap.
void refuse_damage(const RunReader& run);

NamedImage read_mask(const Path& path);

// Refuses to write over one of the other files that the command names.
void protect_files(const Path& output, const std::vector<std::string>& others);

bool is_scan(const Path& path);
// Refuses to write anything but an image over a scan.
void protect_scan(const Path& output);

// Their complaints reach the user as errors that name the file.
void silence_libraries();

}  // namespace boldloop
