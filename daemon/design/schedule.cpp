#include "design/schedule.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "volume/run.h"

namespace boldloop {
namespace {

// Past this, drift outgrows a baseline that is frozen until the next rest.
constexpr double kLongestTaskSeconds = 180;
// How far a trial's response reaches beyond the lagged event, on either side.
constexpr double kResponseMarginSeconds = 3;

constexpr double kRoundingSeconds = 1e-6;

double end_s(const Event& event) { return event.onset_s + event.duration_s; }

// The first volume at or after a time. The allowance keeps 3 * 0.7 from falling short of 2.1.
int first_volume_from(double time_s, double tr_s) {
  const double volume = std::ceil((time_s / tr_s) - 1e-6);
  return static_cast<int>(std::clamp<double>(volume, 0, kMaxRunVolumes));
}

// Between pictures, the response has not gone down in so short a time. Between longer events, even
// a few seconds were meant as a break.
bool is_short_gap(const Event& before, const Event& after, double shortest_rest_s) {
  constexpr double kShareBesideLongEvents = 0.2;
  const bool are_brief = std::max(before.duration_s, after.duration_s) < shortest_rest_s;
  return after.onset_s - end_s(before) + kRoundingSeconds <
         (are_brief ? 1 : kShareBesideLongEvents) * shortest_rest_s;
}

// The pictures of one block become one event. Another class between two of them keeps them apart,
// but a response or cue does not.
std::vector<Trial> joined_into_blocks(const std::vector<Trial>& trials, double shortest_rest_s) {
  struct Last {
    const Event* event = nullptr;
    std::size_t block = 0;
  } of_any, of_a_class;
  std::vector<Trial> blocks;
  for (const Trial& trial : trials) {
    const Event& next = trial.event;
    Last& last = trial.class_index == kNoClass ? of_any : of_a_class;
    if (last.event != nullptr && last.event->name == next.name && last.event->value == next.value &&
        is_short_gap(*last.event, next, shortest_rest_s)) {
      Event& block = blocks[last.block].event;
      block.duration_s = std::max(block.duration_s, end_s(next) - block.onset_s);
    } else {
      last.block = blocks.size();
      blocks.push_back(trial);
    }
    last.event = &next;
    of_any = last;
  }
  return blocks;
}

// For an event that falls between two volumes.
std::pair<int, int> nearest_volume_of(const Event& event, double tr_s, double lag_s) {
  return volumes_of({event.onset_s + ((event.duration_s - tr_s) / 2), tr_s, {}}, tr_s, lag_s);
}

}  // namespace

Schedule::Schedule(const Events& events, std::span<const std::string> classes, double tr_s,
                   const Labelling& labelling)
    : tr_s_(tr_s) {
  std::map<std::string, int> indices;
  for (int i = 0; const std::string& name : classes) indices[fold_case(name)] = i++;
  const auto class_of = [&](const std::string& key) {
    return indices.contains(key) ? indices.at(key) : kNoClass;
  };
  for (const Event& event : events.list) {
    const std::string key = fold_case(event.name);
    const int valued_class = event.value && !classes.empty() ? 0 : kNoClass;
    if (key != kRestName)
      trials_.push_back({{event.onset_s, event.duration_s, key, event.value},
                         labelling.by_value ? valued_class : class_of(key),
                         event.name});
  }
  if (labelling.by_trial) {
    label_trials(labelling.lag_s);
    return;
  }
  if (!labels_a_volume(events, tr_s, labelling)) {
    throw InputError(
        "{}: no event covers a volume, so the whole run would count as rest. Give each its "
        "duration, or set events.duration_s. To decode brief events, set features.samples = "
        "\"trials\".",
        events.source);
  }
  rest_ = {class_of(std::string(kRestName)), true};
  if (labelling.shortest_rest_s == 0) {
    label_volumes(events.source, labelling, !classes.empty());
    return;
  }
  std::ranges::stable_sort(trials_, {}, [](const Trial& trial) { return trial.event.onset_s; });
  const std::vector<Trial> pieces =
      std::exchange(trials_, joined_into_blocks(trials_, labelling.shortest_rest_s));
  label_volumes(events.source, labelling, !classes.empty());
  shorten_rests(pieces, labelling);
}

// Each event begins and ends once, so long and overlapping events cost no more than short ones.
void Schedule::label_volumes(const std::string& source, const Labelling& labelling,
                             bool has_classes) {
  struct Edge {
    int volume, trial, change;
    std::size_t name;
  };
  std::vector<Edge> edges;
  for (int i = 0; i < std::ssize(trials_); ++i) {
    auto& [first, end] = spans_.emplace_back(volumes_of(trials_[i].event, tr_s_, labelling.lag_s));
    // Beside classes, a brief cue would only cut their blocks in two.
    if (first == end && labelling.shortest_rest_s > 0 &&
        (trials_[i].class_index != kNoClass || !has_classes))
      spans_.back() = nearest_volume_of(trials_[i].event, tr_s_, labelling.lag_s);
    const std::size_t name = std::hash<std::string>()(trials_[i].event.name);
    edges.push_back({first, i, 1, name});
    edges.push_back({end, i, -1, -name});
  }
  std::ranges::stable_sort(edges, {}, &Edge::volume);
  std::ptrdiff_t contested_count = 0;
  std::map<int, std::set<int>> open;      // Trials in progress, by class.
  std::set<std::pair<bool, int>> latest;  // The same, with those that have values last.
  std::size_t condition = 0;
  for (const Edge& edge : edges) {
    const std::size_t class_count = open.size() - open.count(kNoClass);
    Label task{kNoClass, false, condition};
    if (class_count == 1)
      task = {open.rbegin()->first, false, condition, *open.rbegin()->second.rbegin()};
    if (!latest.empty()) {
      task.event = latest.rbegin()->second;
      task.value = trials_[task.event].event.value;
    }
    if (class_count > 1) contested_count += edge.volume - std::ssize(labels_);
    labels_.resize(edge.volume, open.empty() ? rest_ : task);
    condition += edge.name;
    const int class_index = trials_[edge.trial].class_index;
    const std::pair rank(trials_[edge.trial].event.value.has_value(), edge.trial);
    if (edge.change > 0) {
      open[class_index].insert(edge.trial);
      latest.insert(rank);
      continue;
    }
    latest.erase(rank);
    if (open[class_index].erase(edge.trial) > 0 && open[class_index].empty())
      open.erase(class_index);
  }
  if (contested_count > 0) {
    spdlog::warn(
        "{}: events of different classes overlap in {} volumes, which get no label. Check that the "
        "durations are durations, in seconds.",
        source, contested_count);
  }
}

void Schedule::shorten_rests(const std::vector<Trial>& pieces, const Labelling& labelling) {
  const Event* last_to_end = &pieces.front().event;
  for (const Trial& piece : pieces) {
    const Event& next = piece.event;
    const Event& before = *last_to_end;
    if (end_s(next) > end_s(before)) last_to_end = &next;
    if (!is_short_gap(before, next, labelling.shortest_rest_s)) continue;
    const Event gap{end_s(before), next.onset_s - end_s(before), {}};
    const auto [first, end] = volumes_of(gap, tr_s_, labelling.lag_s);
    for (int volume = first; volume < end && volume < std::ssize(labels_); ++volume) {
      if (labels_[volume].is_rest) labels_[volume] = {};
    }
  }
}

void Schedule::label_trials(double lag_s) {
  std::vector<std::pair<int, int>> spans;
  for (const Trial& trial : trials_) {
    spans.push_back(response_volumes_of(trial.event, tr_s_, lag_s));
    if (spans.back().second > std::ssize(labels_)) labels_.resize(spans.back().second, rest_);
  }
  // Where none is a class, as in induction, each is answered. Otherwise the others are only cues.
  const bool has_class =
      std::ranges::any_of(trials_, [](const Trial& each) { return each.class_index != kNoClass; });
  for (int i = 0; i < std::ssize(trials_); ++i) {
    const auto [first, end] = spans[i];
    if (first < end && (trials_[i].class_index != kNoClass || !has_class))
      labels_[end - 1] = {trials_[i].class_index, false, static_cast<std::size_t>(i) + 1, i, i,
                          trials_[i].event.value};
  }
  std::ranges::sort(spans);
  for (int volume = 0; const auto& [first, end] : spans) {
    for (volume = std::max(volume, first); volume < end; ++volume) labels_[volume].is_rest = false;
  }
}

Label Schedule::at(int volume_index) const {
  return volume_index < std::ssize(labels_) ? labels_[volume_index] : rest_;
}

std::pair<int, int> Schedule::count_lost_trials(int first_volume, int end_volume) const {
  int lost_count = 0, count = 0;
  for (int i = 0; const auto& [first, end] : spans_) {
    const int class_index = trials_[i++].class_index;
    if (class_index == kNoClass || end <= first_volume || first >= end_volume) continue;
    ++count;
    if (std::none_of(labels_.begin() + first, labels_.begin() + end,
                     [&](const Label& label) { return label.class_index == class_index; }))
      ++lost_count;
  }
  return {lost_count, count};
}

bool Schedule::has_regular_rest(int first_volume) const {
  bool has_rest = false;
  int task_volumes = 0;
  for (int i = first_volume; i < std::ssize(labels_); ++i) {
    has_rest = has_rest || labels_[i].is_rest;
    task_volumes = labels_[i].is_rest ? 0 : task_volumes + 1;
    if (task_volumes * tr_s_ > kLongestTaskSeconds) return false;
  }
  return has_rest;
}

int find_class(std::span<const std::string> classes, std::string_view name) {
  const auto found = std::ranges::find(classes, fold_case(name), fold_case);
  return found == classes.end() ? kNoClass : static_cast<int>(found - classes.begin());
}

std::pair<int, int> volumes_of(const Event& event, double tr_s, double lag_s) {
  const double start_s = event.onset_s + lag_s;
  return {first_volume_from(start_s, tr_s), first_volume_from(start_s + event.duration_s, tr_s)};
}

std::pair<int, int> response_volumes_of(const Event& event, double tr_s, double lag_s) {
  return volumes_of(
      {event.onset_s - kResponseMarginSeconds, event.duration_s + (2 * kResponseMarginSeconds), {}},
      tr_s, lag_s);
}

bool labels_a_volume(const Events& events, double tr_s, const Labelling& labelling) {
  // Events that all lack a duration were more likely not given one than meant as instants.
  return std::ranges::any_of(events.list, [&](const Event& event) {
    const bool takes_nearest = labelling.shortest_rest_s > 0 && event.duration_s > 0;
    const auto covers = [](std::pair<int, int> span) { return span.first < span.second; };
    return fold_case(event.name) != kRestName &&
           (covers(volumes_of(event, tr_s, labelling.lag_s)) ||
            (takes_nearest && covers(nearest_volume_of(event, tr_s, labelling.lag_s))));
  });
}

std::vector<std::string> class_names(std::span<const Events> runs) {
  std::map<std::string, std::string> spellings;
  for (const Events& events : runs) {
    for (const Event& event : events.list) spellings.emplace(fold_case(event.name), event.name);
  }
  std::vector<std::string> names;
  for (const auto& [key, name] : spellings) {
    if (!key.empty() && key != kRestName) names.push_back(name);
  }
  return names;
}

}  // namespace boldloop
