#pragma once

#include "base/files.h"
#include "plugins/formats/piece.h"
#include "volume/run.h"

namespace boldloop {

inline bool is_sidecar(const Path& path) { return path.extension() == ".json"; }

// Why the TR or the slice times cannot be used. Each is empty if they can.
struct TimingProblems {
  std::string tr, slice_times;
};

// Takes the TR and slice times from an image's BIDS sidecars, and holds them against each other and
// against its header. Sidecars named after the paths in `shared` count too, below its own.
TimingProblems apply_sidecars(const Path& image, RunInfo& info, std::vector<Path> shared = {});

// The same for the pieces of one file of whole volumes, and nothing for other pieces. Numbered
// files share bold.json, the sidecar that has their name without the number, and their folder's
// `only` one.
void apply_sidecars(const Path& image, Pieces& pieces, const Path& only = {});

// Puts the TR and slice times of the settings first. Refuses the run if it needs what cannot be
// used, and otherwise goes on without, with a warning.
void settle_timing(const TimingProblems& problems, const Settings& settings, RunInfo& info);

}  // namespace boldloop
