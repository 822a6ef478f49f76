#include <spdlog/spdlog.h>

#include <algorithm>
#include <regex>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "design/formats/log.h"

namespace boldloop {
namespace {

// A start that was copied from a log may have been rounded to a tenth.
constexpr double kSameStartSeconds = 0.051;

// The first time of each column and of each event's name.
std::vector<StartMark> marks_of(const Events& events, const EventLog& log) {
  std::vector<StartMark> marks = log.marks;
  for (std::size_t column = 0; const std::string& name : log.table.header.cells) {
    std::optional<double> first;
    bool is_alone = true;
    for (const TableRow& row : log.table.rows) {
      const auto value = parse_number(row.cells[column]);
      if (!first) first = value;
      is_alone = is_alone && (!value || value == first);
    }
    if (first) marks.push_back({name, *first / log.units_per_s, is_alone});
    ++column;
  }
  std::set<std::string> seen;
  for (const Event& event : events.list) {
    if (seen.insert(event.name).second) marks.push_back({event.name, event.onset_s, false});
  }
  return marks;
}

// Such as wait.stopped, WaitForScanner.RTTime, trigger_time and Pulse, but not trigger.keys.
bool is_named_like_a_start(const std::string& name) {
  constexpr std::size_t kLongestName = 100;
  static const std::regex form(
      R"(.*(wait|trig|scan|pulse|sync|ttl|mri).*(start|started|stopped|onset|time|\.rt|_s)|)"
      R"((scanner.?)?(trigger|pulse|sync|ttl)s?)");
  return name.size() < kLongestName && std::regex_match(fold_case(name), form);
}

const StartMark& named_mark(const std::vector<StartMark>& marks, const std::string& name) {
  const auto mark = std::ranges::find(marks, column_key(name),
                                      [](const auto& each) { return column_key(each.name); });
  if (mark != marks.end()) return *mark;
  throw InputError(
      "has no column or event \"{}\" with a time, at which the run would start. Give this run's "
      "whole log, or correct events.start_at.",
      name);
}

// The name of the log's own mark that events.start_s was copied from, if any.
std::string check_given_start(const std::vector<StartMark>& marks, const Events& events,
                              const EventLog& log, double unsaved_s) {
  const double start_s = log.format.start_s;
  const double first_onset_s = std::ranges::min(events.list, {}, &Event::onset_s).onset_s;
  const StartMark *same = nullptr, *rival = nullptr;
  for (const StartMark& mark : marks) {
    const bool is_start = is_named_like_a_start(mark.name);
    if (start_s != 0 && (mark.is_alone || is_start) &&
        std::abs(mark.time_s + unsaved_s - start_s) < kSameStartSeconds &&
        (same == nullptr || (is_start && !is_named_like_a_start(same->name))))
      same = &mark;
    // Of a wait's start and end, the end.
    if (is_start && std::abs(mark.time_s - start_s) >= kSameStartSeconds && mark.time_s > 0 &&
        (log.needs_start || mark.time_s <= first_onset_s) &&
        (rival == nullptr || mark.time_s > rival->time_s))
      rival = &mark;
  }
  if (same != nullptr) return same->name;
  if (rival != nullptr) {
    throw InputError(
        "its \"{0}\" is at {1:g} s, but events.start_s has the run start at {2:g} s. To start each "
        "run at its own, set events.start_at = \"{0}\"; to keep {2:g} s, set it to \"none\".",
        rival->name, rival->time_s, start_s);
  }
  if (log.needs_start && start_s == 0) {
    throw InputError(
        "has no scanner pulse, so the run's start is unknown. Give the trigger's code in "
        "events.start_at, or the time in events.start_s.");
  }
  return "";
}

}  // namespace

void count_from_start(Events& events, const EventLog& log, const EventsFile& file) {
  const auto unsaved_s = [&] {
    const int count = file.settings->session.unsaved_triggers;
    return count == 0 ? 0 : count * required_tr_s(file, "starts after session.unsaved_triggers");
  };
  const std::string& name = log.format.start_at;
  double start_s = log.format.start_s;
  if (name.empty()) {
    // BIDS itself says where its onsets count from.
    if (!events.list.empty() && (column_key(log.format.onset_column) != "onset" || start_s != 0))
      events.start_at = check_given_start(marks_of(events, log), events, log, unsaved_s());
  } else if (fold_case(name) != "none") {
    start_s = named_mark(marks_of(events, log), name).time_s + unsaved_s();
    spdlog::info("{}: the run starts at {:g} s, by its \"{}\"", file.path.string(), start_s, name);
  }
  std::erase_if(events.list, [key = column_key(name + events.start_at)](const Event& event) {
    return !key.empty() && key != "none" && column_key(event.name) == key;
  });
  // To the microsecond, so that a difference of two times is what it would be on paper.
  for (Event& event : events.list) {
    if (start_s != 0) event.onset_s = std::round((event.onset_s - start_s) * 1e6) / 1e6;
    check_event(event);
  }
}

}  // namespace boldloop
