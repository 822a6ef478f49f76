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
  int trial = kNoTrial;  // Of the trial that it stands for, in Schedule::trials().
  int event = kNoTrial;  // Likewise, of the event that began last, be it of a class or not.
  std::optional<double> value{};  // NOLINT(readability-redundant-member-init): it may be left out.
};

// Any event but rest.
struct Trial {
  Event event;  // With its name folded.
  int class_index;
  std::string spelling;
};

// How events become labels. The settings of these names say what each means.
struct Labelling {
  double lag_s = 0;
  double shortest_rest_s = 0;
  bool by_trial = false;  // An event labels one volume alone: the last of its response.
  bool by_value = false;  // If there is a class, every event with a value is of it.
};

inline Labelling labelling_of(const Settings& settings) {
  return {lag_s(settings), settings.labels.shortest_rest_s, is_by_trial(settings),
          is_regression(settings)};
}

// What each volume of a run is. Volume k is at k * TR, and an event labels the volumes with
// onset + lag <= time < onset + duration + lag, or else the nearest one.
class Schedule {
 public:
  // Rest throughout.
  Schedule() = default;

  Schedule(const Events& events, std::span<const std::string> classes, double tr_s,
           const Labelling& labelling);

  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }

  [[nodiscard]] Label at(int volume_index) const;

  // Of the trials of classes that lie between these volumes: how many label none, and how many
  // there are.
  [[nodiscard]] std::pair<int, int> count_lost_trials(int first_volume, int end_volume) const;

  // Whether rest comes often enough, from this volume to the last event, to carry a baseline.
  [[nodiscard]] bool has_regular_rest(int first_volume) const;

 private:
  void label_volumes(const std::string& source, const Labelling& labelling, bool has_classes);
  void shorten_rests(const std::vector<Trial>& pieces, const Labelling& labelling);
  void label_trials(double lag_s);

  std::vector<Trial> trials_;
  std::vector<std::pair<int, int>> spans_;  // Each trial's volumes, unless it labels by trial.
  std::vector<Label> labels_;               // Up to the end of the last event; the rest is rest.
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
bool labels_a_volume(const Events& events, double tr_s, const Labelling& labelling);

// Every name but rest, sorted, in the spelling first met.
std::vector<std::string> class_names(std::span<const Events> runs);

}  // namespace boldloop
