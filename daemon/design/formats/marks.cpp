#include "design/formats/marks.h"

#include <algorithm>
#include <regex>
#include <set>

#include "base/text.h"

namespace boldloop {
namespace {

bool has_form(const std::string& name, const std::regex& form) {
  constexpr std::size_t kLongestName = 100;
  return name.size() < kLongestName && std::regex_match(fold_case(name), form);
}

// Of "loop.Key_Resp.rt", "keyresp" and "rt". PsychoPy may put a loop's name before a component's.
std::pair<std::string, std::string> component_and_field(const std::string& column) {
  std::string key = column_key(column);
  const auto dot = key.rfind('.');
  if (dot == std::string::npos) return {};
  std::string field = key.substr(dot + 1);
  key.resize(dot);
  return {key.substr(key.rfind('.') + 1), std::move(field)};
}

// PsychoPy's word, and E-Prime's.
bool is_beginning(std::string_view field) { return field == "started" || field == "onsettime"; }

// A component that keeps all its keys lists their times, as "[27.15, 29.65]".
std::optional<double> first_number_in(const std::string& cell) {
  if (!cell.starts_with('[')) return parse_number(cell);
  return parse_number(trim(cell.substr(1, cell.find_first_of(",]") - 1)));
}

// The column that tells when a component began.
std::optional<std::size_t> beginning_of(const std::string& component, const Table& table) {
  for (std::size_t column = 0; column < table.header.cells.size(); ++column) {
    const auto [other, field] = component_and_field(table.header.cells[column]);
    if (other == component && is_beginning(field)) return column;
  }
  return std::nullopt;
}

// A response's time counts from when its component began, and not on the log's clock.
std::optional<StartMark> mark_of_column(const EventLog& log, std::size_t column, int first_line) {
  const std::string& name = log.table.header.cells[column];
  if (holds_no_time(name)) return std::nullopt;
  const auto [component, field] = component_and_field(name);
  const auto began = field == "rt" ? beginning_of(component, log.table) : std::nullopt;
  std::optional<StartMark> mark;
  bool is_among_events = false;
  for (const TableRow& row : log.table.rows) {
    const auto value = first_number_in(row.cells[column]);
    if (!value) continue;
    const auto from = began ? parse_number(row.cells[*began]) : std::nullopt;
    const double time_s = (from.value_or(0) + *value) / log.units_per_s;
    if (!mark) {
      mark = {name, time_s, true, row.line};
      mark->is_whole = *value == std::round(*value);
      mark->lacks_origin = field == "rt" && !from;
    }
    mark->is_alone = mark->is_alone && time_s == mark->time_s;
    is_among_events = is_among_events || row.line > first_line;
  }
  // What fills a log's only row may be a setting, which every row would repeat.
  if (mark) mark->is_early = !is_among_events && mark->line < log.table.rows.back().line;
  return mark;
}

int line_of_first_event(const EventLog& log) {
  const std::size_t onset = log.table.column(log.format.onset_column).value_or(0);
  const auto row = std::ranges::find_if(log.table.rows, [&](const auto& each) {
    return parse_number(each.cells[onset]).has_value();
  });
  return row == log.table.rows.end() ? 0 : row->line;
}

}  // namespace

std::vector<StartMark> marks_of(const Events& events, const EventLog& log) {
  std::vector<StartMark> marks = log.marks;
  const int first_line = line_of_first_event(log);
  for (std::size_t column = 0; column < log.table.header.cells.size(); ++column) {
    if (const auto mark = mark_of_column(log, column, first_line)) marks.push_back(*mark);
  }
  std::set<std::string> seen;
  for (const Event& event : events.list) {
    if (seen.insert(event.name).second) marks.push_back({event.name, event.onset_s, false});
  }
  return marks;
}

bool is_named_like_a_start(const StartMark& mark) {
  static const std::regex form(
      R"(.*(wait|trig|scan|pulse|sync|ttl|mri).*(start|started|stopped|onset|time|\.rt|_s)|)"
      R"((scanner.?)?(trigger|pulse|sync|ttl)s?)");
  return has_form(mark.name, form);
}

bool may_be_a_start(const StartMark& mark) {
  static const std::regex timed(R"(.*\.(started|stopped|rt|(onset|offset|finish|rt)time))");
  // A program may repeat its start in every row, as it does its settings. Those are mostly whole.
  static const std::regex repeated(
      R"((.*[._ ])?t_?0|.*(start|begin|zero|trig|scan|pulse|sync|ttl|mri).*)");
  return is_named_like_a_start(mark) || mark.is_early ||
         (mark.is_alone &&
          (has_form(mark.name, timed) || (!mark.is_whole && has_form(mark.name, repeated))));
}

bool holds_no_time(const std::string& column) {
  static const std::regex form(
      R"((.*[._ ])?keys?|.*\.(c?resp|corr|acc|duration|this(rep|trial)?n|thisindex|ran|order))");
  return has_form(column, form);
}

const StartMark* end_of_wait(const StartMark& mark, const std::vector<StartMark>& marks) {
  static const std::regex wait(R"(.*(wait|trig|pulse|sync|ttl).*)");
  const auto [component, field] = component_and_field(mark.name);
  if (!is_beginning(field)) return nullptr;
  // A response says that it waited. That it stopped says so only under such a name.
  for (const std::string end : {"rt", "rttime", "stopped", "offsettime"}) {
    if (!end.starts_with("rt") && !has_form(component, wait)) break;
    const auto found = std::ranges::find(marks, std::pair(component, end), [](const auto& each) {
      return component_and_field(each.name);
    });
    if (found != marks.end() && found->time_s > mark.time_s) return &*found;
  }
  return nullptr;
}

}  // namespace boldloop
