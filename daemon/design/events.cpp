#include "design/events.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/error.h"
#include "base/table.h"
#include "base/text.h"

namespace boldloop {
namespace {

constexpr std::size_t kMaxNameBytes = 200;
constexpr double kMaxEventSeconds = 1e9;

bool is_absent(const std::string& cell) { return fold_case(cell) == "n/a"; }

std::size_t required_column(const Table& table, std::string_view name) {
  if (const auto column = table.column(name)) return *column;
  throw InputError(
      "the header on line {} has no \"{}\" column. Name the columns onset, duration and "
      "trial_type.",
      table.header.line, name);
}

double seconds_in(const std::string& cell, std::string_view column) {
  const auto value = parse_number(cell);
  if (value && std::abs(*value) < kMaxEventSeconds) return *value;
  throw InputError("the {} \"{:.40}\" is not a time. Give a plain number of seconds.", column,
                   is_plain_text(cell) ? cell : "?");
}

std::string name_in(const std::string& cell) {
  if (cell.size() > kMaxNameBytes || cell.find('\n') != std::string::npos) {
    throw InputError(
        "the trial_type is longer than {} bytes or spans lines. Shorten it, and check for a stray "
        "quotation mark.",
        kMaxNameBytes);
  }
  if (!is_plain_text(cell)) {
    throw InputError("the trial_type is not plain UTF-8 text. Save the file as UTF-8.");
  }
  return is_absent(cell) ? "" : cell;
}

std::vector<Event> events_in(const Table& table, const Path& path) {
  const auto onset = required_column(table, "onset");
  const auto duration = required_column(table, "duration");
  const auto trial_type = required_column(table, "trial_type");
  std::vector<Event> events;
  std::vector<int> untimed_lines;
  for (const TableRow& row : table.rows) {
    const auto& cells = row.cells;
    if (cells == table.header.cells || cells[0].starts_with('#')) continue;
    // BIDS allows this, as for a response that never came.
    if (is_absent(cells[onset]) || is_absent(cells[duration])) {
      untimed_lines.push_back(row.line);
      continue;
    }
    about(fmt::format("line {}", row.line), [&] {
      events.push_back({seconds_in(cells[onset], "onset"), seconds_in(cells[duration], "duration"),
                        name_in(cells[trial_type])});
      if (events.back().duration_s < 0) throw InputError("the duration is negative. Correct it.");
    });
  }
  if (!untimed_lines.empty()) {
    spdlog::warn("{}: left out {} events whose onset or duration is n/a, the first on line {}.",
                 path.string(), untimed_lines.size(), untimed_lines.front());
  }
  if (std::ranges::all_of(events, &std::string::empty, &Event::name)) {
    throw InputError("lists no events with a trial_type. Add a named row for each block.");
  }
  std::ranges::stable_sort(events, {}, &Event::onset_s);
  return events;
}

}  // namespace

Events read_events(const Path& path) {
  return about(path.string(), [&] {
    const auto table = find_table(read_text(path), "onset");
    if (!table) {
      throw InputError(
          "has no header row with an \"onset\" column. Give a text table, in UTF-8, with the "
          "columns onset, duration and trial_type.");
    }
    return Events{path.string(), events_in(*table, path)};
  });
}

std::string to_tsv(const Events& events) {
  std::string text = "onset\tduration\ttrial_type\n";
  for (const Event& event : events.list) {
    text += fmt::format("{}\t{}\t{}\n", event.onset_s, event.duration_s, tsv_cell(event.name));
  }
  return text;
}

}  // namespace boldloop
