#pragma once

#include <span>
#include <string>
#include <vector>

#include "design/events.h"

namespace boldloop {

inline constexpr int kNoClass = -1;
inline constexpr int kNoTrial = -1;

struct Label {
  int class_index = kNoClass;  // Also for a volume that two classes claim.
  bool is_rest = false;
  // The same wherever the same events are on, be they classes or not. 0 at rest.
  std::size_t condition = 0;
  int trial = kNoTrial;  // With a class other than rest: its place in Schedule::trials().
};

// Any event but rest.
struct Trial {
  Event event;
  int class_index;
};

// What each volume of a run is. Volume k is at k * TR, and an event labels the volumes with
// onset + lag <= time < onset + duration + lag.
class Schedule {
 public:
  // Rest throughout.
  Schedule() = default;

  // With `by_trial`, an event labels one volume alone: the last of its response.
  Schedule(const Events& events, std::span<const std::string> classes, double tr_s, double lag_s,
           bool by_trial = false);
  Schedule(const Events& events, std::span<const std::string> classes, double tr_s,
           const Settings& settings)
      : Schedule(events, classes, tr_s, lag_s(settings), is_by_trial(settings)) {}

  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }

  [[nodiscard]] Label at(int volume_index) const;

  // Whether rest comes often enough, from this volume to the last event, to carry a baseline.
  [[nodiscard]] bool has_regular_rest(int first_volume) const;

 private:
  void label_volumes(const std::string& source, double lag_s);
  void label_trials(double lag_s);

  std::vector<Trial> trials_;
  std::vector<Label> labels_;  // Up to the end of the last event; the rest is rest.
  Label rest_{kNoClass, true};
  double tr_s_ = 0;
};

// In any letter case; kNoClass if it is not there.
int find_class(std::span<const std::string> classes, std::string_view name);

// The first volume that an event labels, and the one after its last.
std::pair<int, int> volumes_of(const Event& event, double tr_s, double lag_s);

// The same for its whole response, which is a little longer.
std::pair<int, int> response_volumes_of(const Event& event, double tr_s, double lag_s);

// Whether a Schedule can be made of them.
bool covers_a_volume(const Events& events, double tr_s, double lag_s);

// Every name but rest, sorted, in the spelling first met.
std::vector<std::string> class_names(std::span<const Events> runs);

}  // namespace boldloop
