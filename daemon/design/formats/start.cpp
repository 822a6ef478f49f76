#include <fmt/format.h>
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

// PsychoPy counts a response's time from when its component started, and not on the log's clock.
std::optional<StartMark> mark_of_column(const EventLog& log, std::size_t column) {
  const std::string& name = log.table.header.cells[column];
  const auto& names = log.table.header.cells;
  const bool is_response = name.ends_with(".rt");
  const auto started = is_response
                           ? std::ranges::find(names, name.substr(0, name.size() - 2) + "started")
                           : names.end();
  if (is_response && started == names.end()) return std::nullopt;
  std::optional<StartMark> mark;
  for (const TableRow& row : log.table.rows) {
    const auto value = parse_number(row.cells[column]);
    const auto from = is_response ? parse_number(row.cells[started - names.begin()]) : 0;
    if (!value || !from) continue;
    const double time_s = (*from + *value) / log.units_per_s;
    if (!mark) mark = {name, time_s, true};
    mark->is_alone = mark->is_alone && time_s == mark->time_s;
  }
  return mark;
}

// The first time of each column and of each event's name.
std::vector<StartMark> marks_of(const Events& events, const EventLog& log) {
  std::vector<StartMark> marks = log.marks;
  for (std::size_t column = 0; column < log.table.header.cells.size(); ++column) {
    if (const auto mark = mark_of_column(log, column)) marks.push_back(*mark);
  }
  std::set<std::string> seen;
  for (const Event& event : events.list) {
    if (seen.insert(event.name).second) marks.push_back({event.name, event.onset_s, false});
  }
  return marks;
}

bool has_name_like(const StartMark& mark, const std::regex& form) {
  constexpr std::size_t kLongestName = 100;
  return mark.name.size() < kLongestName && std::regex_match(fold_case(mark.name), form);
}

// Such as wait.stopped, WaitForScanner.RTTime, trigger_time and Pulse, but not trigger.keys.
bool is_named_like_a_start(const StartMark& mark) {
  static const std::regex form(
      R"(.*(wait|trig|scan|pulse|sync|ttl|mri).*(start|started|stopped|onset|time|\.rt|_s)|)"
      R"((scanner.?)?(trigger|pulse|sync|ttl)s?)");
  return has_name_like(mark, form);
}

// Also whatever else PsychoPy or E-Prime did only once, under any name.
bool may_be_a_start(const StartMark& mark) {
  static const std::regex form(R"(.*\.(started|stopped|rt|(onset|offset|finish|rt)time))");
  return is_named_like_a_start(mark) || (mark.is_alone && has_name_like(mark, form));
}

const StartMark& named_mark(const std::vector<StartMark>& marks, const std::string& name) {
  const auto mark = std::ranges::find(marks, column_key(name),
                                      [](const auto& each) { return column_key(each.name); });
  if (mark != marks.end()) return *mark;
  throw InputError(
      "has no column or event \"{}\" with a time{}, at which the run would start. Give this run's "
      "whole log, or correct events.start_at.",
      name, name.ends_with(".rt") ? " and a .started column beside it" : "");
}

// The mark that events.start_s was copied from, if any. A whole number may equal any column's.
const StartMark* source_of(double start_s, const std::vector<StartMark>& marks, double unsaved_s) {
  const StartMark* source = nullptr;
  for (const StartMark& mark : marks) {
    if (start_s == 0 || std::abs(mark.time_s + unsaved_s - start_s) >= kSameStartSeconds) continue;
    if (is_named_like_a_start(mark)) return &mark;
    if (may_be_a_start(mark) || (mark.is_alone && start_s != std::round(start_s))) source = &mark;
  }
  return source;
}

// Which of a log's marks is the trigger, only its author knows.
void refuse_other_starts(const std::vector<StartMark>& marks, const Events& events,
                         const EventLog& log) {
  constexpr std::size_t kMostNamed = 8;
  const double start_s = log.format.start_s;
  const double first_onset_s = std::ranges::min(events.list, {}, &Event::onset_s).onset_s;
  std::vector<std::string> choices;
  bool is_in_doubt = false;
  for (const StartMark& mark : marks) {
    if (!may_be_a_start(mark) || mark.time_s <= 0 || mark.name == log.format.onset_column ||
        (!log.needs_start && mark.time_s > first_onset_s))
      continue;
    is_in_doubt = is_in_doubt || start_s == 0 || is_named_like_a_start(mark);
    if (choices.size() < kMostNamed)
      choices.push_back(fmt::format("\"{}\" at {:g} s", mark.name, mark.time_s));
  }
  if (is_in_doubt) {
    throw InputError(
        "has {0}, but events.start_s has the run start at {1:g} s. Set events.start_at to the name "
        "that gives the first trigger's time, which is not when the wait for it began. To keep "
        "{1:g} s, set it to \"none\".",
        fmt::join(choices, ", "), start_s);
  }
  if (log.needs_start && start_s == 0) {
    throw InputError(
        "has no scanner pulse, so the run's start is unknown. Give the trigger's code in "
        "events.start_at, or the time in events.start_s.");
  }
}

}  // namespace

void count_from_start(Events& events, const EventLog& log, const EventsFile& file) {
  const auto unsaved_s = [&] {
    const int count = file.settings->session.unsaved_triggers;
    return count == 0 ? 0 : count * required_tr_s(file, "starts after session.unsaved_triggers");
  };
  std::string name = log.format.start_at;
  double start_s = log.format.start_s;
  // BIDS itself says where its onsets count from.
  const bool is_bids = column_key(log.format.onset_column) == "onset" && start_s == 0;
  if (fold_case(name) == "none") {
    name.clear();
  } else if (!name.empty()) {
    start_s = named_mark(marks_of(events, log), name).time_s + unsaved_s();
    spdlog::info("{}: the run starts at {:g} s, by its \"{}\"", file.path.string(), start_s, name);
  } else if (!is_bids && !events.list.empty()) {
    const std::vector<StartMark> marks = marks_of(events, log);
    if (const StartMark* source = source_of(start_s, marks, unsaved_s())) {
      name = events.start_at = source->name;
    } else {
      refuse_other_starts(marks, events, log);
    }
  }
  std::erase_if(events.list, [key = column_key(name)](const Event& event) {
    return !key.empty() && column_key(event.name) == key;
  });
  // To the microsecond, so that a difference of two times is what it would be on paper.
  for (Event& event : events.list) {
    if (start_s != 0) event.onset_s = std::round((event.onset_s - start_s) * 1e6) / 1e6;
    check_event(event);
  }
}

}  // namespace boldloop
