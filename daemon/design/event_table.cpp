#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/error.h"
#include "base/table.h"
#include "base/text.h"
#include "design/event_formats.h"

namespace boldloop {
namespace {

// In BIDS, and in PsychoPy's logs.
bool is_absent(const std::string& cell) { return fold_case(cell) == "n/a" || cell == "None"; }

std::size_t required_column(const Table& table, const std::string& name, std::string_view key) {
  if (const auto column = table.column(name)) return *column;
  throw InputError("the header on line {} has no \"{}\" column. Add one, or name another with {}.",
                   table.header.line, name, key);
}

double time_in(const std::string& cell, std::string_view column) {
  if (const auto value = parse_number(cell)) return *value;
  throw InputError("the {} \"{:.40}\" is not a time. Give a plain number.", column,
                   is_plain_text(cell) ? cell : "?");
}

}  // namespace

EventList parse_event_table(const std::string& text, const std::string& source,
                            const Settings& settings) {
  const auto& format = settings.events;
  const auto table = find_table(text, format.onset_column);
  if (!table) return std::nullopt;
  const auto onset = required_column(*table, format.onset_column, "events.onset_column");
  const bool has_durations = format.duration_s == 0;
  const auto duration = has_durations
                            ? required_column(*table, format.duration_column,
                                              "events.duration_column or events.duration_s")
                            : onset;
  const auto name = required_column(*table, format.name_column, "events.name_column");
  const double per_second = format.time_unit == "ms" ? 1000 : 1;

  std::vector<Event> events;
  std::vector<int> untimed_lines;
  for (const TableRow& row : table->rows) {
    const auto& cells = row.cells;
    // A log has rows for other things, such as its instructions.
    const bool is_other = cells[onset].empty() && cells[name].empty();
    if (is_other || cells == table->header.cells || cells[0].starts_with('#')) continue;
    // BIDS allows this, as for a response that never came.
    if (is_absent(cells[onset]) || is_absent(cells[duration])) {
      untimed_lines.push_back(row.line);
      continue;
    }
    about(fmt::format("line {}", row.line), [&] {
      events.push_back(
          {(time_in(cells[onset], "onset") / per_second) - format.start_s,
           has_durations ? time_in(cells[duration], "duration") / per_second : format.duration_s,
           fold_case(cells[name]) == "n/a" ? "" : cells[name]});
      check_event(events.back());
    });
  }
  const auto is_short = [](const Event& event) { return event.onset_s + event.duration_s < 1; };
  if (per_second > 1 && !events.empty() && std::ranges::all_of(events, is_short)) {
    throw InputError(
        "in milliseconds, every event is over within a second. Check events.time_unit, and remove "
        "any thousands separators.");
  }
  if (!untimed_lines.empty()) {
    spdlog::warn("{}: left out {} events whose onset or duration is n/a, the first on line {}.",
                 source, untimed_lines.size(), untimed_lines.front());
  }
  return events;
}

}  // namespace boldloop
