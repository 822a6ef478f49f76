#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "design/formats/lines.h"
#include "design/formats/log.h"

namespace boldloop {
namespace {

// As BIDS, PsychoPy, E-Prime, R and MATLAB write it.
bool is_absent(const std::string& cell) {
  static const std::set<std::string> words{"n/a", "none", "null", "na", "nan", "?"};
  return !parse_number(cell) && words.contains(fold_case(cell));
}

// The last row, if it alone has a word that a spreadsheet's sums stand beside.
bool ends_in_totals(const Table& table) {
  static const std::set<std::string> words{"total", "totals", "totaal", "totale", "sum",
                                           "summe", "somme",  "suma",   "gesamt"};
  if (table.rows.size() < 2) return false;
  for (std::size_t column = 0; const std::string& cell : table.rows.back().cells) {
    const auto has_it = [&](const TableRow& row) { return row.cells[column] == cell; };
    if (words.contains(fold_case(cell)) && std::ranges::count_if(table.rows, has_it) == 1)
      return true;
    ++column;
  }
  return false;
}

std::size_t required_column(const Table& table, const std::string& name, std::string_view key) {
  constexpr std::size_t kMostNamed = 30;
  if (const auto column = table.column(name)) return *column;
  std::vector<std::string> names = table.header.cells;
  std::erase_if(names,
                [](const std::string& each) { return each.empty() || !is_plain_text(each); });
  throw InputError(
      "the header on line {} has no \"{}\" column. Add one, or name another with {}: it has "
      "{:.40}{}.",
      table.header.line, name, key,
      fmt::join(std::span(names).first(std::min(names.size(), kMostNamed)), ", "),
      names.size() > kMostNamed ? " and more" : "");
}

double time_in(const std::string& cell, std::string_view column) {
  if (const auto value = parse_number(cell)) return *value;
  throw InputError("the {} \"{:.40}\" is not a time. Give a plain number.", column,
                   is_plain_text(cell) ? cell : "?");
}

// Makes an event of each row, or keeps its line's number with the reason why not.
class RowReader {
 public:
  RowReader(const EventLog& log, const Settings& settings)
      : log_(&log),
        settings_(&settings),
        value_(is_regression(settings) ? log.table.column(settings.labels.target) : std::nullopt),
        is_log_(column_key(log.format.onset_column) != "onset"),
        onset_(required_column(log.table, log.format.onset_column, "events.onset_column")),
        duration_(log.format.duration_s > 0
                      ? onset_
                      : required_column(log.table, log.format.duration_column,
                                        "events.duration_column or events.duration_s")),
        name_(value_ ? log.table.column(log.format.name_column)
                     : required_column(log.table, log.format.name_column, "events.name_column")) {}

  void read(const TableRow& row) {
    const auto& cells = row.cells;
    const std::string &onset = cells[onset_], &duration = cells[duration_],
                      &name = name_ ? cells[*name_] : settings_->labels.target;
    // In a typed table, an empty time is a slip. A log has them wherever nothing was shown.
    const auto is_untimed = [&](const auto& cell) {
      return cell.empty() ? is_log_ : is_absent(cell);
    };
    if (cells == log_->table.header.cells) {
      has_header_again_ = true;
    } else if (std::ranges::count_if(cells, &std::string::empty) + 1 < std::ssize(cells) &&
               std::ranges::any_of(std::array{onset, duration, name}, is_spreadsheet_error)) {
      errors_.push_back(row.line);
    } else if (cells[0].starts_with("# ") || (cells[0].starts_with('#') && !parse_number(onset))) {
      comments_.push_back(row.line);
    } else if ((onset.empty() || is_absent(onset)) && (name.empty() || is_absent(name))) {
      others_.push_back(row.line);
    } else if (is_untimed(onset) || (is_untimed(duration) && !is_start(name))) {
      untimed_.push_back(row.line);
    } else {
      about(fmt::format("line {}", row.line), [&] { add(onset, duration, name, value_in(cells)); });
      if (name.empty()) unnamed_.push_back(row.line);
    }
  }

  std::vector<Event> finish() {
    if (!errors_.empty()) {
      throw InputError(
          "has a spreadsheet's error, such as #VALUE!, in place of a time or name on {}. Mend the "
          "formula, and save it again.",
          name_lines(errors_));
    }
    return std::move(events_);
  }

  // The line that gave the run's start was not left out.
  void report(const std::string& source, int start_line) {
    for (auto* lines : {&others_, &untimed_}) std::erase(*lines, start_line);
    report_left_out(source, comments_, "as comments");
    // A log has such a row for each screen of instructions.
    if (is_log_ && !others_.empty()) {
      spdlog::info("{}: has no event on {}", source, name_lines(others_));
    } else {
      report_left_out(source, others_, "with neither an onset nor a name");
    }
    report_left_out(source, untimed_, "where the onset or duration is n/a or empty");
    if (!unnamed_.empty()) {
      spdlog::warn("{}: has no name on {}, whose time counts as neither a class nor rest.", source,
                   name_lines(unnamed_));
    }
  }

 private:
  [[nodiscard]] bool is_start(const std::string& name) const {
    return column_key(name) == column_key(log_->format.start_at);
  }

  // Rows may come in any order. But after a second header, or when rising times go back to the
  // first event, they are of another run.
  void refuse_second_run(const Event& next) {
    constexpr double kSameOnsetSeconds = 5;
    const Event& first = events_.front();
    const bool is_first_again = next.name == first.name &&
                                std::abs(next.onset_s - first.onset_s) < kSameOnsetSeconds &&
                                events_.back().onset_s > next.onset_s + (2 * kSameOnsetSeconds);
    if (has_header_again_ || (std::exchange(are_rising_, false) && is_first_again))
      throw InputError("the times begin anew, as if of another run. Give each a file of its own.");
  }

  [[nodiscard]] std::optional<double> value_in(const std::vector<std::string>& cells) const {
    if (!value_) return std::nullopt;
    const std::string& cell = cells[*value_];
    const auto value = parse_number(cell);
    if (value || cell.empty() || is_absent(cell) ||
        std::ranges::contains(settings_->labels.rest, fold_case(cell), fold_case))
      return value;
    throw InputError(
        "the {} \"{:.40}\" is not a number. Give one, or n/a for an event that has none.",
        settings_->labels.target, is_plain_text(cell) ? cell : "?");
  }

  void add(const std::string& onset, const std::string& duration, const std::string& name,
           std::optional<double> value) {
    Event event{time_in(onset, "onset") / log_->units_per_s, log_->format.duration_s,
                fold_case(name) == "n/a" || name == "NULL" ? "" : name, value};
    if (event.duration_s == 0 && !(!name.empty() && is_start(name)))
      event.duration_s = time_in(duration, "duration") / log_->units_per_s;
    check_event({0, event.duration_s, event.name});
    const Event* const last = events_.empty() ? nullptr : &events_.back();
    if (last != nullptr && event.onset_s < last->onset_s) refuse_second_run(event);
    has_header_again_ = false;
    if (!(log_->repeats_events && last != nullptr && *last == event)) events_.push_back(event);
  }

  const EventLog* log_;
  const Settings* settings_;
  std::optional<std::size_t> value_;
  bool is_log_;
  std::size_t onset_, duration_;
  std::optional<std::size_t> name_;  // Events with values need none.
  std::vector<Event> events_;
  std::vector<int> errors_, comments_, others_, untimed_, unnamed_;
  bool has_header_again_ = false;  // Since the last event.
  bool are_rising_ = true;
};

}  // namespace

std::optional<Events> parse_event_table(const std::string& text, const EventsFile& file) {
  auto log = find_event_log(text, file);
  if (!log) return std::nullopt;
  if (ends_in_totals(log->table)) {
    report_left_out(file.path, {log->table.rows.back().line}, "as a row of totals");
    log->table.rows.pop_back();
  }
  RowReader reader(*log, *file.settings);
  for (const TableRow& row : log->table.rows) reader.read(row);
  Events events{{}, reader.finish()};
  refuse_tiny_times(events.list, log->units_per_s);
  reader.report(file.path, count_from_start(events, *log, file));
  return events;
}

}  // namespace boldloop
