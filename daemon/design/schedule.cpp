#include "design/schedule.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "volume/run.h"

namespace boldloop {
namespace {

// Past this, drift outgrows a baseline that is frozen until the next rest.
constexpr double kLongestTaskSeconds = 180;

// The first volume at or after a time. The allowance keeps 3 * 0.7 from falling short of 2.1.
int first_volume_from(double time_s, double tr_s) {
  const double volume = std::ceil((time_s / tr_s) - 1e-6);
  return static_cast<int>(std::clamp<double>(volume, 0, kMaxRunVolumes));
}

}  // namespace

Schedule::Schedule(const Events& events, std::span<const std::string> classes, double tr_s,
                   double lag_s)
    : tr_s_(tr_s) {
  std::map<std::string, int> indices;
  for (int i = 0; const std::string& name : classes) indices[fold_case(name)] = i++;
  const auto class_of = [&](const std::string& key) {
    return indices.contains(key) ? indices.at(key) : kNoClass;
  };
  rest_ = {class_of(std::string(kRestName)), true};

  // Each event begins and ends once, so long and overlapping events cost no more than short ones.
  struct Edge {
    int volume, class_index, change;
    std::size_t name;
  };
  std::vector<Edge> edges;
  for (const Event& event : events.list) {
    const std::string key = fold_case(event.name);
    if (key == kRestName) continue;
    const auto [first, end] = volumes_of(event, tr_s, lag_s);
    const std::size_t name = std::hash<std::string>()(key);
    edges.push_back({first, class_of(key), 1, name});
    edges.push_back({end, class_of(key), -1, -name});
  }
  std::ranges::stable_sort(edges, {}, &Edge::volume);
  std::ptrdiff_t contested_count = 0;
  std::map<int, int> open;  // Events in progress, by class.
  std::size_t condition = 0;
  for (const Edge& edge : edges) {
    const bool has_one_class = open.size() - open.count(kNoClass) == 1;
    const Label task{has_one_class ? open.rbegin()->first : kNoClass, false, condition};
    if (open.size() - open.count(kNoClass) > 1)
      contested_count += edge.volume - std::ssize(labels_);
    labels_.resize(edge.volume, open.empty() ? rest_ : task);
    condition += edge.name;
    open[edge.class_index] += edge.change;
    if (open[edge.class_index] == 0) open.erase(edge.class_index);
  }
  if (!covers_a_volume(events, tr_s, lag_s)) {
    throw InputError(
        "{}: no event covers a volume, so the whole run would count as rest. Give each its "
        "duration, or set events.duration_s.",
        events.source);
  }
  if (contested_count > 0) {
    spdlog::warn(
        "{}: events of different classes overlap in {} volumes, which get no label. Check that the "
        "durations are durations, in seconds.",
        events.source, contested_count);
  }
}

Label Schedule::at(int volume_index) const {
  return volume_index < std::ssize(labels_) ? labels_[volume_index] : rest_;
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

bool covers_a_volume(const Events& events, double tr_s, double lag_s) {
  return std::ranges::any_of(events.list, [&](const Event& event) {
    const auto [first, end] = volumes_of(event, tr_s, lag_s);
    return first < end && fold_case(event.name) != kRestName;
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
