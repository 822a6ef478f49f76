#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace boldloop {

struct Event {
  double onset_s;  // From the first stored volume.
  double duration_s;
  std::string name;  // Empty if the file gives none.
};

struct Events {
  std::string source;  // For messages.
  std::vector<Event> list;
};

// A BIDS events file: the columns onset, duration and trial_type.
Events read_events(const Path& path);

std::string to_tsv(const Events& events);

}  // namespace boldloop
