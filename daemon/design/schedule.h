#pragma once

#include <span>
#include <string>
#include <vector>

#include "design/events.h"

namespace boldloop {

inline constexpr int kNoClass = -1;

struct Label {
  int class_index = kNoClass;  // Also for a volume that two classes claim.
  bool is_rest = false;
  // The same wherever the same events are on, be they classes or not. 0 at rest.
  std::size_t condition = 0;
};

// What each volume of a run is. Volume k is at k * TR, and an event labels the volumes with
// onset + lag <= time < onset + duration + lag.
class Schedule {
 public:
  Schedule(const Events& events, std::span<const std::string> classes, double tr_s, double lag_s);

  [[nodiscard]] Label at(int volume_index) const;

  // The number of volumes up to the end of the last event.
  [[nodiscard]] int volume_count() const { return static_cast<int>(labels_.size()); }

  // Whether rest comes often enough, from this volume to the last event, to carry a baseline.
  [[nodiscard]] bool has_regular_rest(int first_volume) const;

 private:
  std::vector<Label> labels_;  // Up to the end of the last event; the rest is rest.
  Label rest_;
  double tr_s_;
};

// Every name but rest, sorted, in the spelling first met.
std::vector<std::string> class_names(std::span<const Events> runs);

}  // namespace boldloop
