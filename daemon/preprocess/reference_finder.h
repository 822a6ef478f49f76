#pragma once

#include <optional>

#include "preprocess/reference.h"
#include "preprocess/settling.h"
#include "volume/run.h"

namespace boldloop {

// Finds the first kept volume that is sound and in steady state, one volume at a time.
class ReferenceFinder {
 public:
  explicit ReferenceFinder(Settings settings) : settings_(std::move(settings)) {}

  // A reference if this volume is the best so far; a later one may take its place. Refuses a run
  // whose first volumes are all unsound.
  std::optional<Reference> offer(const PackedVolume& volume);

  [[nodiscard]] bool is_done() const { return has_found_ && settling_ && settling_->is_over(); }
  // Why there is none yet; empty once there is.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  Settings settings_;
  std::optional<Settling> settling_;  // From the first sound volume, which gives the grid.
  bool has_found_ = false;
  int unsound_count_ = 0;
  std::string problem_;
};

// That of a stored run, with its slice times. `kept` gets the volumes that were read for it, from
// the first kept one on, and `first_index` that one's number.
Reference find_reference(RunReader& run, const Settings& settings,
                         std::vector<PackedVolume>* kept = nullptr, int* first_index = nullptr);

}  // namespace boldloop
