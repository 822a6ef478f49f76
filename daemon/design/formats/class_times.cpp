#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include <ranges>
#include <regex>
#include <sstream>

#include "base/error.h"
#include "base/text.h"
#include "design/formats/formats.h"
#include "design/formats/lines.h"

namespace boldloop {
namespace {

using TextLines = std::vector<TextLine>;

// An error looks like a comment, but stands for a time. Unlike a remark, it is in capitals, and a
// cell's "####" has numbers beside it.
bool has_spreadsheet_error(const std::string& line) {
  const auto has_any = [](const std::string& text, const auto& kind) {
    return std::ranges::any_of(text, kind);
  };
  const auto at = std::min(line.find('#'), line.find("Err:"));
  if (at == std::string::npos) return false;
  const std::string word =
      line.substr(at, line.find_first_of(line[at] == '#' ? " \t,;\":*" : " \t,;\"", at) - at);
  if (!is_spreadsheet_error(word)) return false;
  if (word.starts_with("##"))
    return has_any(line, boost::is_digit()) && !has_any(line, boost::is_alpha());
  return word.starts_with("Err") || !has_any(word, boost::is_lower());
}

// Without comments, and without a title above, whose lines go to `others`. A line that begins or
// ends like a row is a row, so that a faulty one shows.
TextLines rows_of_numbers(const std::string& text, std::vector<int>& others) {
  static const std::regex row_end(R"([ \t;,][\d.,]{1,30}[ \t;,]{1,30}[-\d.,]{1,30}$)");
  constexpr std::size_t kMaxTitleLines = 3, kEndBytes = 100;
  TextLines rows;
  std::size_t title_count = 0;
  for (auto& [number, line] : lines_with_text(text)) {
    if (has_spreadsheet_error(line)) {
      throw InputError(
          "has a spreadsheet's error, such as #REF!, in place of a time on line {}. Mend the "
          "formula, and save it again.",
          number);
    }
    line = trim(line.substr(0, line.find('#')));
    const bool is_title =
        rows.empty() && !line.empty() &&
        spaced(line).find_first_of("0123456789.*+-") > spaced(line).find_first_not_of(' ') &&
        !std::regex_search(line.substr(line.size() - std::min(line.size(), kEndBytes)), row_end);
    if (is_title && ++title_count > kMaxTitleLines) return {};
    if (is_title || line.empty()) {
      others.push_back(number);
    } else {
      rows.push_back({number, line});
    }
  }
  return rows;
}

// Onset, duration and weight.
ClassTimes fsl_times(const TextLines& rows, const std::string& name, const EventsFile& file) {
  ClassTimes times{{}, "FSL's three columns"};
  std::vector<int> weightless;
  for (const TextLine& line : rows) {
    about(fmt::format("line {}", line.number), [&] {
      const auto row = numbers_on(line.text);
      if (row.size() != 3)
        throw InputError("is not three numbers. Give onset, duration and weight.");
      check_event({row[0], row[1], name});
      if (row[2] != 0) times.list.push_back({row[0], row[1], name});
      // FSL writes 0 0 0 for a class that does not occur.
      if (row[2] == 0 && row[1] != 0) weightless.push_back(line.number);
    });
  }
  report_left_out(file.path, weightless, "where the weight is 0");
  return times;
}

// Each word is ONSET*AMPLITUDES:DURATION, of which the onset is enough, or "*" for no event.
std::vector<Event> afni_events(const std::string& row, const std::string& name) {
  // AFNI itself has commas only between amplitudes, which are of no use here.
  static const std::regex amplitudes(R"((\d)\*[-+.,eE\d]{1,100}(?=[: \t]|$))");
  const std::string times = std::regex_replace(row, amplitudes, "$1");
  if (boost::contains(times, ",") && parse_number(times))
    throw InputError("\"{:.40}\" may be one time or two. Write a decimal point, or a space.", row);
  std::vector<Event> events;
  std::istringstream words(spaced(times));
  for (std::string word; words >> word;) {
    if (word == "*") continue;
    const auto colon = word.find(':');
    const auto onset = parse_number(word.substr(0, colon));
    const auto duration = colon == std::string::npos ? 0 : parse_number(word.substr(colon + 1));
    if (!onset || !duration) {
      throw InputError("\"{:.40}\" is not a time. Write ONSET or ONSET:DURATION, in seconds.",
                       is_plain_text(word) ? word : "?");
    }
    check_event(events.emplace_back(Event{*onset, *duration, name}));
  }
  return events;
}

const TextLine& row_of_run(const TextLines& rows, const EventsFile& file) {
  const auto count = std::ssize(rows);
  if (!file.part.empty()) {
    const double number = parse_number(file.part).value_or(0);
    if (number < 1 || number > static_cast<double>(count) || number != std::floor(number))
      throw InputError("has no run \"{}\". Give one from 1 to {}.", file.part, count);
    return rows[static_cast<std::size_t>(number) - 1];
  }
  if (count == 1) return rows.front();
  if (count == file.place.run_count) return rows[file.place.index];
  if (std::ranges::all_of(rows, [](const auto& row) { return parse_number(row.text).has_value(); }))
    throw InputError(
        "has one number on each of {} lines, which may count from the first run's start, or be "
        "values of volumes. Give a row of onsets for each run.",
        count);
  throw InputError(
      "has AFNI's rows for {} runs, not {}. Choose each run's row, as NAME#1 and so on.", count,
      file.place.run_count);
}

ClassTimes afni_times(const TextLines& rows, const std::string& name, const EventsFile& file) {
  const TextLine& row = row_of_run(rows, file);
  return {about(fmt::format("line {}", row.number), [&] { return afni_events(row.text, name); }),
          fmt::format("AFNI's times for {} run{}", rows.size(), rows.size() == 1 ? "" : "s")};
}

// "fsl", "afni", or empty for neither. A row of three numbers can be of both.
std::string_view format_of(const TextLines& rows, const Path& path) {
  bool has_three = false, all_three = true, all_rise = true, has_fsl_weight = false;
  for (const TextLine& line : rows) {
    const bool is_bare =
        line.text.find_first_not_of("0123456789eE.,;:*+-\" \t") == std::string::npos;
    if (is_bare && line.text.find_first_of("*:") != std::string::npos) return "afni";
    const auto row = numbers_on(line.text);
    has_three = has_three || row.size() == 3;
    all_three = all_three && row.size() == 3;
    all_rise = all_rise && is_bare && !row.empty() && std::ranges::is_sorted(row);
    has_fsl_weight = has_fsl_weight || (row.size() == 3 && std::abs(row[2]) <= 1);
  }
  if (has_fsl_weight) return "fsl";
  if (boost::iequals(path.extension().string(), ".1D")) return "afni";
  if (!all_rise) return has_three ? "fsl" : "";
  if (!all_three) return "afni";
  throw InputError(
      "its rows may be AFNI's onsets, or FSL's onset, duration and weight. Say which with --set "
      "events.format=afni or events.format=fsl.");
}

}  // namespace

std::optional<ClassTimes> parse_class_times(const std::string& text, const EventsFile& file) {
  std::vector<int> others;
  const TextLines rows = rows_of_numbers(text, others);
  if (rows.empty()) return std::nullopt;
  const std::string& given = file.settings->events.format;
  const std::string_view format = given == "auto" ? format_of(rows, file.path) : given;
  const std::string name = trim(file.path.stem().string());
  if (format.empty()) return std::nullopt;
  report_left_out(file.path, others, "as a title or comment");
  if (format == "fsl") refuse_part(file);
  ClassTimes times = format == "fsl" ? fsl_times(rows, name, file) : afni_times(rows, name, file);
  const double per_s = units_per_s(file, 1), duration_s = file.settings->events.duration_s;
  for (Event& event : times.list) {
    event.onset_s /= per_s;
    event.duration_s = format == "afni" && duration_s > 0 ? duration_s : event.duration_s / per_s;
  }
  refuse_tiny_times(times.list, per_s);
  return times;
}

}  // namespace boldloop
