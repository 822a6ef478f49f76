#include "session/record/plan_place.h"

#include <ranges>

namespace boldloop {
namespace {

int place_of(const RunHistory& run) { return static_cast<int>(run.begin.planned_run()); }

}  // namespace

std::set<int> done_places(const Runs& runs) {
  std::set<int> done;
  for (const RunHistory& run : runs) {
    if ((run.is_complete() || !run.close) && !run.is_to_be_redone) done.insert(place_of(run));
  }
  return done;
}

std::set<int> owed_places(const Runs& runs) {
  const std::set<int> done = done_places(runs);
  std::set<int> owed;
  for (const RunHistory& run : runs) {
    if (run.is_to_be_redone && place_of(run) > 0 && !done.contains(place_of(run)))
      owed.insert(place_of(run));
  }
  return owed;
}

int next_place(const Runs& runs) {
  auto planned = runs | std::views::reverse |
                 std::views::filter([](const RunHistory& run) { return place_of(run) > 0; });
  if (planned.empty()) return 1;
  if (const RunHistory& last = planned.front(); last.close && !last.is_complete())
    return place_of(last);
  if (const std::set<int> owed = owed_places(runs); !owed.empty()) return *owed.begin();
  // After making up for a run, the session goes on from where it was.
  const auto last_in_order = std::ranges::find(planned, false, &RunHistory::is_a_redo);
  const std::set<int> done = done_places(runs);
  int place = last_in_order == planned.end() ? 1 : place_of(*last_in_order);
  while (done.contains(place)) ++place;
  return place;
}

}  // namespace boldloop
