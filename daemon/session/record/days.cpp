#include "session/record/days.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace boldloop {

std::vector<History> read_days(const std::vector<Path>& folders) {
  auto days = folders | std::views::transform(History::read) | std::ranges::to<std::vector>();
  const auto participant_of = [](const History& day) {
    return fold_case(day.opening().participant());
  };
  std::ranges::stable_sort(days, {}, [&](const History& day) {
    return std::tuple(participant_of(day), day.day, day.id);
  });
  for (std::size_t i = 1; i < days.size(); ++i) {
    History& day = days[i];
    const History& before = days[i - 1];
    if (participant_of(day) != participant_of(before) || day.day == 1 || day.day > before.day)
      continue;
    const bool is_same_session = day.id == before.id;
    if (!is_same_session)
      spdlog::warn(
          "a session of \"{}\" was recorded as day {}, but follows day {}, so it is day {}.",
          day.opening().participant(), day.day, before.day, before.day + 1);
    day.day = before.day + (is_same_session ? 0 : 1);
  }
  return days;
}

}  // namespace boldloop
