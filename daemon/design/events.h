#pragma once

#include <string>
#include <vector>

#include "base/settings.h"

namespace boldloop {

// Rest is a gap between events, or an event of this name.
inline constexpr std::string_view kRestName = "rest";

struct Event {
  double onset_s;  // From the first stored volume.
  double duration_s;
  std::string name;  // Empty if the file gives none.
};

struct Events {
  std::string source;  // For messages.
  std::vector<Event> list;
};

// One run's events, in any format, recognised by content. They may be spread over several files,
// given as a list, a folder, or names joined by commas. Some formats count in volumes.
Events read_events(const std::vector<std::string>& sources, double tr_s, const Settings& settings);

// Whether the file lists only one class's events, as FSL's do.
bool holds_one_class(const Path& path);

std::string to_tsv(const Events& events);

}  // namespace boldloop
