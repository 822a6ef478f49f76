#include <spdlog/spdlog.h>

#include <boost/algorithm/string.hpp>
#include <map>
#include <set>

#include "base/error.h"
#include "base/statistics.h"
#include "base/text.h"
#include "design/formats/lines.h"
#include "design/formats/log.h"

namespace boldloop {
namespace {

constexpr std::string_view kPulse = "Pulse";
constexpr double kUnitsPerSecond = 10'000;  // Of Presentation's clock.

constexpr double kPulseTolerance = 0.02;  // Of a step.

// A gap between the pulses that come before the first stimulus may be of lost ones, or the pulses
// before it may be strays. Only the run's length can tell.
void check_first_pulses(const std::vector<double>& times_s, double step_s, double first_stimulus_s,
                        const EventsFile& file) {
  constexpr double kOffStep = 5 * kPulseTolerance;
  // Pulses of slices may pause between volumes.
  constexpr double kShortestTrSeconds = 0.25;
  const int count = file.place.volume_count;
  const bool spans_run =
      count > 0 && std::abs(((times_s.back() - times_s.front()) / file.tr_s) + 1 - count -
                            file.settings->session.unsaved_triggers) < 0.5;
  for (std::size_t i = 1; i < times_s.size(); ++i) {
    if (i > 1 && (times_s[i - 1] > first_stimulus_s || step_s < kShortestTrSeconds)) return;
    const double steps = (times_s[i] - times_s[i - 1]) / step_s;
    const bool is_loss = spans_run && steps > 1 && std::abs(steps - std::round(steps)) <= kOffStep;
    // A later pulse that comes twice moves nothing.
    if (std::abs(steps - 1) <= kOffStep || is_loss || (i > 1 && steps < 1)) continue;
    throw InputError(
        "its pulse at {:g} s comes {:g} s before the next, and the others {:g} s apart. If it is a "
        "stray, delete its row and those of any earlier pulses; if the run did start at {:g} s, "
        "set events.start_at = \"{}\".",
        times_s[i - 1], steps * step_s, step_s, times_s.front(), kPulse);
  }
}

// They are the scanner's own count of the run, so they must fit it.
void check_pulses(const std::vector<double>& times_s, double first_stimulus_s,
                  const EventsFile& file) {
  constexpr double kFewestSlices = 8;
  if (times_s.size() < 3) return;
  std::vector<double> steps_s;
  for (std::size_t i = 1; i < times_s.size(); ++i) steps_s.push_back(times_s[i] - times_s[i - 1]);
  const double step_s = quantile(steps_s, 0.5);
  check_first_pulses(times_s, step_s, first_stimulus_s, file);
  // Some scanners send one for each slice.
  if (file.place.volume_count == 0 || step_s * kFewestSlices <= file.tr_s) return;
  if (std::abs(step_s - file.tr_s) > kPulseTolerance * file.tr_s) {
    throw InputError(
        "its pulses come every {:g} s, but the run's TR is {:g} s. Give this run's log, or correct "
        "the TR with run.tr_s. If both are right, set events.start_at = \"{}\".",
        step_s, file.tr_s, kPulse);
  }
  if (std::ssize(times_s) > file.place.volume_count + file.settings->session.unsaved_triggers) {
    throw InputError(
        "has {} pulses for {} volumes. If the first were of dummy scans, count those in "
        "session.unsaved_triggers; if the run was cut short, set events.start_at = \"{}\".",
        times_s.size(), file.place.volume_count, kPulse);
  }
}

// Presentation may go on with a second table, which lists the same stimuli again.
std::string first_table_of(const std::string& text) {
  const auto second = std::min(boost::ifind_first(text, "\nEvent Type").begin(),
                               boost::ifind_first(text, "\n\"Event Type").begin());
  return {text.begin(), second};
}

// In seconds, or 0 if no row is so late.
double first_time_from(double from_s, const Table& table, std::size_t column) {
  for (const TableRow& row : table.rows) {
    const double time_s = parse_number(row.cells[column]).value_or(0) / kUnitsPerSecond;
    if (time_s >= from_s) return time_s;
  }
  return 0;
}

std::optional<EventLog> presentation_log(const std::string& text, const EventsFile& file) {
  if (!boost::icontains(text, "TTime")) return std::nullopt;
  auto table = find_table(first_table_of(text), "TTime");
  const auto column = [&](const char* name) { return table ? table->column(name) : std::nullopt; };
  const auto type = column("Event Type"), code = column("Code"), time = column("Time");
  if (!table || !type || !code || !time) return std::nullopt;

  EventLog log{{table->header, {}}, file.settings->events, kUnitsPerSecond, {}, true};
  const Settings usual;
  if (log.format.onset_column == usual.events.onset_column) log.format.onset_column = "Time";
  if (log.format.name_column == usual.events.name_column) log.format.name_column = "Code";
  static const std::set<std::string> inputs{"pulse",  "response", "port input", "pause",
                                            "resume", "quit",     "text input"};
  static const std::set<std::string> stimuli{"picture", "sound",          "video",      "nothing",
                                             "manual",  "force feedback", "event type", ""};
  std::vector<double> pulses_s;
  for (TableRow& row : table->rows) {
    const std::string kind = fold_case(row.cells[*type]);
    const auto units = parse_number(row.cells[*time]);
    if (!inputs.contains(kind) && !stimuli.contains(kind)) {
      throw InputError(
          "line {}: its Event Type is none of Presentation's, so it may be a pulse or a stimulus. "
          "Give the log as it was written.",
          row.line);
    }
    if (inputs.contains(kind) && !units)
      throw InputError("line {}: its Time is not a plain number. Correct it.", row.line);
    if (!units || stimuli.contains(kind)) {
      log.table.rows.push_back(std::move(row));
      continue;
    }
    if (kind == "pulse") pulses_s.push_back(*units / kUnitsPerSecond);
    log.marks.push_back({row.cells[*code], *units / kUnitsPerSecond, false});
  }
  spdlog::info("{}: is a Presentation log; its pulses ({}) and other inputs ({}) are no events",
               file.path.string(), pulses_s.size(), log.marks.size() - pulses_s.size());
  if (pulses_s.empty()) return log;
  log.marks.push_back({std::string(kPulse), pulses_s.front(), true});
  if (log.format.start_at.empty() && log.format.start_s == 0) {
    check_pulses(pulses_s, first_time_from(pulses_s.front(), log.table, *time), file);
    log.format.start_at = kPulse;
  }
  return log;
}

struct LogFrame {
  int line;
  double level;
  std::map<std::size_t, std::string> values;  // By column.
};

// E-Prime's own text is frames of "name: value". Each name is added to `names` when it first comes.
std::vector<LogFrame> frames_in(const std::string& text, std::vector<std::string>& names) {
  std::map<std::string, std::size_t> columns;
  std::vector<LogFrame> frames;
  double level = 0;
  bool is_inside = false;
  for (const auto& [number, line] : lines_with_text(text)) {
    const std::string name = trim(line.substr(0, line.find(':')));
    const std::string value = trim(line.substr(line.find(':') + 1));
    if (line.starts_with("***")) {
      is_inside = boost::icontains(line, "LogFrame Start");
      if (is_inside) frames.push_back({number, level, {}});
    } else if (is_inside) {
      const auto [column, is_new] = columns.emplace(name, columns.size());
      if (is_new) names.push_back(name);
      frames.back().values[column->second] = value;
    } else if (boost::iequals(name, "Level")) {
      level = parse_number(value).value_or(0);
    }
  }
  return frames;
}

// A frame follows those that ran inside it, and its values hold for them too. So each innermost one
// makes a row, as in E-DataAid's export.
std::optional<Table> eprime_frames(const std::string& text) {
  if (!boost::icontains(text, "*** LogFrame Start ***")) return std::nullopt;
  Table table{{1, {}}, {}};
  const std::vector<LogFrame> frames = frames_in(text, table.header.cells);
  const std::vector<std::string> blanks(table.header.cells.size());
  check_cell_count(frames.size() * blanks.size());
  std::vector<std::pair<double, TableRow>> around;  // By level, from the outermost.
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    while (!around.empty() && around.back().first >= frame->level) around.pop_back();
    TableRow row{frame->line, around.empty() ? blanks : around.back().second.cells};
    for (const auto& [column, value] : frame->values) row.cells[column] = value;
    if (frame + 1 == frames.rend() || (frame + 1)->level <= frame->level) table.rows.push_back(row);
    around.emplace_back(frame->level, std::move(row));
  }
  std::ranges::reverse(table.rows);
  return table;
}

}  // namespace

std::optional<EventLog> find_event_log(const std::string& text, const EventsFile& file) {
  constexpr std::string_view kEprimeColumn = "ExperimentName";
  if (auto log = presentation_log(text, file)) return log;
  const std::string& onset_column = file.settings->events.onset_column;
  auto table = eprime_frames(text);
  const bool has_frames = table.has_value();
  if (!table) table = find_table(text, onset_column);
  if (!table && boost::icontains(text, kEprimeColumn)) table = find_table(text, kEprimeColumn);
  if (!table) return std::nullopt;
  const bool is_eprime = has_frames || boost::iends_with(onset_column, ".OnsetTime") ||
                         (table->column(kEprimeColumn) && !boost::iequals(onset_column, "onset"));
  EventLog log{
      std::move(*table), file.settings->events, units_per_s(file, is_eprime ? 1000 : 1), {}};
  log.repeats_events = is_eprime;
  return log;
}

}  // namespace boldloop
