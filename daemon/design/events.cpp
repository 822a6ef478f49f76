#include "design/events.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>

#include "base/error.h"
#include "base/text.h"
#include "design/formats/formats.h"

namespace boldloop {
namespace {

constexpr std::size_t kMaxNameBytes = 200;
constexpr std::size_t kMaxFilesForRun = 256;
constexpr double kMaxEventSeconds = 1e9;
// Read as seconds, these would be a run of hours in which events are minutes long or apart.
constexpr double kMillisecondStep = 100;
constexpr double kMillisecondOnset = 10'000;

// `each` has all but the path and the part.
std::vector<EventsFile> events_files(const std::vector<std::string>& sources, EventsFile each) {
  namespace fs = std::filesystem;
  std::vector<EventsFile> files;
  std::error_code ignored;
  const auto add = [&](const Path& path) { files.emplace_back(each).path = path; };
  for (std::string source : sources) {
    const auto mark = source.rfind('#');
    const bool has_part = mark != std::string::npos && !fs::exists(source, ignored) &&
                          source.find('/', mark) == std::string::npos;
    each.part = has_part ? source.substr(mark + 1) : "";
    if (has_part) source.resize(mark);
    std::vector<std::string> names{source};
    if (!fs::exists(source, ignored)) boost::split(names, source, [](char c) { return c == ','; });
    for (const std::string& name : names) {
      if (!fs::is_directory(name, ignored)) add(name);
      for (const auto& entry : fs::directory_iterator(name, ignored)) {
        if (!entry.path().filename().string().starts_with('.')) add(entry.path());
      }
    }
  }
  if (files.size() > kMaxFilesForRun)
    throw InputError("{}: is over {} files. Give one run's events.", sources.front(),
                     kMaxFilesForRun);
  std::ranges::sort(files, {}, &EventsFile::path);
  return files;
}

// `layout` is that of the run's files so far.
Events read_events_file(const EventsFile& file, bool is_one_of_many, std::string& layout) {
  std::optional<Events> events = read_event_document(file);
  const std::string text = events ? "" : read_text(file.path);
  if (!events) {
    if (is_one_of_many && trim(text).empty()) return {};
    events = parse_opennft_events(text, file);
    if (!events) events = parse_brainvoyager_events(text, file);
    if (events) refuse_start_keys(file);
    if (!events) events = parse_event_table(text, file);
    if (events) refuse_part(file);
  }
  if (events && is_one_of_many)
    throw InputError("holds a whole run's events. Give one such file for each run.");
  if (events) return *events;
  if (trim(text).empty()) throw InputError("is empty, with no header or events. Save it again.");
  const auto times = parse_class_times(text, file);
  if (!times) {
    throw InputError(
        "has no header row with an \"{}\" column, and is in no other format that boldloop knows. "
        "Give a text table in UTF-8, or name its columns with events.onset_column and the like.",
        file.settings->events.onset_column);
  }
  refuse_start_keys(file);
  if (!layout.empty() && layout != times->layout) {
    throw InputError("holds {}, but the files before it hold {}. Write them all alike.",
                     times->layout, layout);
  }
  layout = times->layout;
  return {{}, times->list};
}

void refuse_milliseconds(const std::vector<Event>& events) {
  const double last_s = events.back().onset_s;
  const double longest_s = std::ranges::max(events, {}, &Event::duration_s).duration_s;
  const double mean_step_s = (last_s - events.front().onset_s) / static_cast<double>(events.size());
  if (last_s >= kMillisecondOnset && std::max(longest_s, mean_step_s) >= kMillisecondStep) {
    throw InputError(
        "its last onset is {:g}, which looks like milliseconds. Give seconds, or set "
        "events.time_unit = \"ms\".",
        last_s);
  }
}

Events in_order(Events events, const Settings& settings) {
  name_rest(events, settings.labels.rest);
  std::ranges::stable_sort(events.list, {}, &Event::onset_s);
  about(events.source, [&] {
    if (std::ranges::all_of(events.list, &std::string::empty, &Event::name)) {
      throw InputError("lists no events with a name. Add a row for each block.");
    }
    refuse_milliseconds(events.list);
  });
  return events;
}

}  // namespace

void check_event(const Event& event) {
  if (std::abs(event.onset_s) > kMaxEventSeconds || event.duration_s > kMaxEventSeconds) {
    throw InputError(
        "a time is over {:g} s. Count from the first stored volume, or set events.start_s.",
        kMaxEventSeconds);
  }
  if (event.duration_s < 0) throw InputError("the duration is negative. Correct it.");
  if (event.name.size() > kMaxNameBytes || event.name.contains('\n')) {
    throw InputError(
        "the name is longer than {} bytes or spans lines. Shorten it, and check for a stray "
        "quotation mark.",
        kMaxNameBytes);
  }
  if (!is_plain_text(event.name))
    throw InputError("the name is not plain UTF-8 text. Save the file as UTF-8.");
}

double required_tr_s(const EventsFile& file, std::string_view why) {
  if (file.tr_s > 0) return file.tr_s;
  throw InputError("{}, so it needs a TR. State it with --set run.tr_s=SECONDS.", why);
}

double units_per_s(const EventsFile& file, double own) {
  const std::string& unit = file.settings->events.time_unit;
  if (unit == "volumes") return 1 / required_tr_s(file, "counts in volumes");
  if (unit == "auto") return own;
  return unit == "ms" ? 1000 : 1;
}

void refuse_tiny_times(const std::vector<Event>& events, double units_per_s) {
  if (events.empty()) return;
  const auto [first, last] = std::ranges::minmax(events, {}, &Event::onset_s);
  const bool is_one_event = first.onset_s == last.onset_s;
  if (first.onset_s < 0 || last.onset_s + (is_one_event ? last.duration_s : 0) >= 1 ||
      (is_one_event && units_per_s == 1))
    return;
  throw InputError(
      "every event comes within a second. Check events.time_unit, and write the times as plain "
      "numbers, with no thousands separators or clock format.");
}

void refuse_start_keys(const EventsFile& file) {
  const auto& format = file.settings->events;
  if (format.start_s == 0 && (format.start_at.empty() || fold_case(format.start_at) == "none"))
    return;
  throw InputError(
      "is in a format that says where its times count from, so events.start_s and events.start_at "
      "do not apply. Leave them out, or give the events as a table.");
}

void refuse_part(const EventsFile& file) {
  if (!file.part.empty())
    throw InputError("holds one run's events, so it has no #{}. Leave that out.", file.part);
}

bool holds_one_class(const Path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored) && about(path.string(), [&] {
           const std::string text = read_text(path);
           return std::ranges::none_of(text, [](char c) {
             return std::isalpha(static_cast<unsigned char>(c)) != 0 && c != 'e';
           });
         });
}

void name_rest(Events& events, const std::vector<std::string>& rest_names) {
  for (const std::string& rest : rest_names) {
    const std::string key = fold_case(rest);
    for (Event& event : events.list) {
      if (fold_case(event.name) == key) event.name = kRestName;
    }
  }
}

Events read_events(const std::vector<std::string>& sources, double tr_s, const Settings& settings,
                   const RunPlace& place) {
  Events events{fmt::to_string(fmt::join(sources, ", ")), {}};
  const auto files = events_files(sources, {{}, {}, tr_s, place, &settings});
  std::string layout;
  for (const EventsFile& file : files) {
    const Events own =
        about(file.path.string(), [&] { return read_events_file(file, files.size() > 1, layout); });
    events.list.insert(events.list.end(), own.list.begin(), own.list.end());
    events.start_at = own.start_at;
  }
  return in_order(std::move(events), settings);
}

Events parse_events(const std::string& source, const std::string& text, double tr_s,
                    const Settings& settings) {
  auto events =
      about(source, [&] { return parse_event_table(text, {source, {}, tr_s, {}, &settings}); });
  if (!events)
    throw InputError("{}: has no \"{}\" column. Add one, or name another with events.onset_column.",
                     source, settings.events.onset_column);
  events->source = source;
  return in_order(std::move(*events), settings);
}

void follow_own_starts(const Events& events, Settings& settings) {
  if (events.start_at.empty()) return;
  spdlog::info("events.start_s is the \"{}\" of {}, so any further log starts at its own",
               events.start_at, events.source);
  settings.events.start_at = events.start_at;
}

std::string to_tsv(const Events& events, const std::string& value_column) {
  const bool has_values =
      !value_column.empty() && fold_case(value_column) != "trial_type" &&
      std::ranges::any_of(events.list, [](const Event& each) { return each.value.has_value(); });
  std::string text = fmt::format("onset\tduration\ttrial_type{}\n",
                                 has_values ? "\t" + tsv_cell(value_column) : "");
  for (const Event& event : events.list) {
    text += fmt::format("{}\t{}\t{}", event.onset_s, event.duration_s, tsv_cell(event.name));
    if (has_values) text += event.value ? fmt::format("\t{}", *event.value) : "\tn/a";
    text += '\n';
  }
  return text;
}

}  // namespace boldloop
