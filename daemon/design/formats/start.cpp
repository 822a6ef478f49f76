#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "base/error.h"
#include "base/text.h"
#include "design/formats/marks.h"

namespace boldloop {
namespace {

// A start that was copied from a log may have been rounded to a tenth.
constexpr double kSameStartSeconds = 0.051;

const StartMark& named_mark(const std::vector<StartMark>& marks, const std::string& name) {
  const auto mark = std::ranges::find(marks, column_key(name),
                                      [](const auto& each) { return column_key(each.name); });
  if (mark == marks.end() && holds_no_time(name)) {
    throw InputError(
        "events.start_at names \"{}\", but such a column holds a key's name, a count or a length, "
        "and no "
        "time. Name the one with the first trigger's time, such as the key's .rt.",
        name);
  }
  if (mark == marks.end()) {
    throw InputError(
        "has no column or event \"{}\" with a time, at which the run would start. Give this run's "
        "whole log, or correct events.start_at.",
        name);
  }
  if (mark->lacks_origin) {
    throw InputError(
        "its \"{}\" counts from when that component began, and no .started or .OnsetTime beside it "
        "says when that was. Save the component's onset times, or correct events.start_at.",
        name);
  }
  return *mark;
}

// The mark that events.start_s was copied from, if any. A whole number may equal any column's.
const StartMark* source_of(double start_s, const std::vector<StartMark>& marks, double unsaved_s) {
  const StartMark* source = nullptr;
  for (const StartMark& mark : marks) {
    if (start_s == 0 || mark.lacks_origin ||
        std::abs(mark.time_s + unsaved_s - start_s) >= kSameStartSeconds)
      continue;
    if (!may_be_a_start(mark) && !(mark.is_alone && start_s != std::round(start_s))) continue;
    // One component stops as the next begins, and it is the first that waited.
    const auto rank = [&](const StartMark& each) {
      return std::pair(end_of_wait(each, marks) == nullptr, is_named_like_a_start(each));
    };
    if (source == nullptr || rank(mark) > rank(*source)) source = &mark;
  }
  return source;
}

double first_onset_s(const Events& events) {
  return std::ranges::min(events.list, {}, &Event::onset_s).onset_s;
}

// A response after the first event's onset is the participant's.
void refuse_start_of_wait(const StartMark& start, const std::vector<StartMark>& marks,
                          const Events& events) {
  const StartMark* end = end_of_wait(start, marks);
  if (end == nullptr || end->time_s > first_onset_s(events) + kSameStartSeconds) return;
  throw InputError(
      "its \"{0}\" at {1:g} s is when a wait began, which \"{2}\" ended at {3:g} s. If that was "
      "the "
      "first trigger, set events.start_at = \"{2}\". If the run did start at {1:g} s, give that in "
      "events.start_s, and set events.start_at = \"none\".",
      start.name, start.time_s, end->name, end->time_s);
}

// Each time that may be the first trigger's, in words.
std::vector<std::string> possible_starts(const std::vector<StartMark>& marks, const Events& events,
                                         const EventLog& log) {
  const double first_s = first_onset_s(events) + kSameStartSeconds;
  const double middle_s = events.list[events.list.size() / 2].onset_s;
  std::vector<std::string> starts;
  for (const StartMark& mark : marks) {
    // A few events, as of practice, may come before the wait for the scanner.
    const bool is_in_time =
        log.needs_start || mark.time_s <= first_s ||
        (mark.time_s < middle_s && mark.is_alone && is_named_like_a_start(mark));
    if (!is_in_time || !may_be_a_start(mark) || mark.time_s <= 0 ||
        column_key(mark.name) == column_key(log.format.onset_column))
      continue;
    starts.push_back(fmt::format("\"{}\" at {:g} s{}", mark.name, mark.time_s,
                                 mark.lacks_origin ? " after an unknown time" : ""));
  }
  // A component that waited for the trigger, but whose time was not saved.
  for (const std::string& name : log.table.header.cells) {
    if (boost::contains(name, ".") && is_named_like_a_start({name, 0, false}) &&
        std::ranges::find(marks, name, &StartMark::name) == marks.end())
      starts.push_back(fmt::format("\"{}\" with no time", name));
  }
  return starts;
}

// Which of a log's marks is the trigger, only its author knows.
void refuse_other_starts(const std::vector<StartMark>& marks, const Events& events,
                         const EventLog& log) {
  constexpr std::size_t kMostNamed = 8;
  const double start_s = log.format.start_s;
  std::vector<std::string> choices = possible_starts(marks, events, log);
  choices.resize(std::min(choices.size(), kMostNamed));
  if (!choices.empty()) {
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

int count_from_start(Events& events, const EventLog& log, const EventsFile& file) {
  const auto unsaved_s = [&] {
    const int count = file.settings->session.unsaved_triggers;
    return count == 0 ? 0 : count * required_tr_s(file, "starts after session.unsaved_triggers");
  };
  double start_s = log.format.start_s;
  const std::string& name = log.format.start_at;
  // BIDS itself says where its onsets count from.
  const bool is_bids = column_key(log.format.onset_column) == "onset" && start_s == 0;
  const bool has_marks =
      !events.list.empty() && (name.empty() ? !is_bids : fold_case(name) != "none");
  const std::vector<StartMark> marks = has_marks ? marks_of(events, log) : std::vector<StartMark>();
  const StartMark* start = nullptr;
  if (has_marks) {
    start = name.empty() ? source_of(start_s, marks, unsaved_s()) : &named_mark(marks, name);
    if (start == nullptr) refuse_other_starts(marks, events, log);
  }
  if (start != nullptr) {
    refuse_start_of_wait(*start, marks, events);
    if (name.empty()) {
      events.start_at = start->name;
    } else {
      start_s = start->time_s + unsaved_s();
      spdlog::info("{}: the run starts at {:g} s, by its \"{}\"", file.path.string(), start_s,
                   name);
    }
    std::erase_if(events.list, [key = column_key(start->name)](const Event& event) {
      return !key.empty() && column_key(event.name) == key;
    });
  }
  // To the microsecond, so that a difference of two times is what it would be on paper.
  for (Event& event : events.list) {
    if (start_s != 0) event.onset_s = std::round((event.onset_s - start_s) * 1e6) / 1e6;
    check_event(event);
  }
  return start == nullptr ? 0 : start->line;
}

}  // namespace boldloop
