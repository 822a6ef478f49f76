#include "design/events.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>

#include "base/error.h"
#include "base/text.h"
#include "design/event_formats.h"

namespace boldloop {
namespace {

constexpr std::size_t kMaxNameBytes = 200;
constexpr std::size_t kMaxFilesForRun = 256;
constexpr double kMaxEventSeconds = 1e9;
// Read as seconds, these would be a run of hours in which events are minutes long or apart.
constexpr double kMillisecondStep = 100;
constexpr double kMillisecondOnset = 10'000;

std::vector<Path> events_files(const std::vector<std::string>& sources) {
  std::vector<Path> files;
  std::error_code ignored;
  for (const std::string& source : sources) {
    std::vector<std::string> names{source};
    if (!std::filesystem::exists(source, ignored))
      boost::split(names, source, [](char c) { return c == ','; });
    for (const std::string& name : names) {
      if (!std::filesystem::is_directory(name, ignored)) files.emplace_back(name);
      for (const auto& entry : std::filesystem::directory_iterator(name, ignored)) {
        if (!entry.path().filename().string().starts_with('.')) files.push_back(entry.path());
      }
    }
  }
  if (files.size() > kMaxFilesForRun)
    throw InputError("{}: is over {} files. Give one run's events.", sources.front(),
                     kMaxFilesForRun);
  std::ranges::sort(files);
  return files;
}

std::vector<Event> parse_events(const Path& path, bool is_one_of_many, double tr_s,
                                const Settings& settings) {
  const std::string text = read_text(path);
  if (is_one_of_many && trim(text).empty()) return {};
  EventList events = parse_opennft_events(text, tr_s, settings.run.discard_volumes);
  if (!events) events = parse_brainvoyager_events(text, tr_s);
  if (!events) events = parse_event_table(text, path.string(), settings);
  if (events && is_one_of_many)
    throw InputError("holds a whole run's events. Give one such file for each run.");
  if (!events) events = parse_fsl_events(text, trim(path.stem().string()));
  if (events) return *events;
  throw InputError(
      "has no header row with an \"{}\" column, and is not an FSL, BrainVoyager or OpenNFT file. "
      "Give a text table in UTF-8, or name its columns with events.onset_column and the like.",
      settings.events.onset_column);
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

}  // namespace

void check_event(const Event& event) {
  if (std::abs(event.onset_s) > kMaxEventSeconds || event.duration_s > kMaxEventSeconds) {
    throw InputError(
        "a time is over {:g} s. Count from the first stored volume, or set events.start_s.",
        kMaxEventSeconds);
  }
  if (event.duration_s < 0) throw InputError("the duration is negative. Correct it.");
  if (event.name.size() > kMaxNameBytes || event.name.find('\n') != std::string::npos) {
    throw InputError(
        "the name is longer than {} bytes or spans lines. Shorten it, and check for a stray "
        "quotation mark.",
        kMaxNameBytes);
  }
  if (!is_plain_text(event.name))
    throw InputError("the name is not plain UTF-8 text. Save the file as UTF-8.");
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

Events read_events(const std::vector<std::string>& sources, double tr_s, const Settings& settings) {
  Events events{fmt::to_string(fmt::join(sources, ", ")), {}};
  const std::vector<Path> files = events_files(sources);
  for (const Path& path : files) {
    const auto list =
        about(path.string(), [&] { return parse_events(path, files.size() > 1, tr_s, settings); });
    events.list.insert(events.list.end(), list.begin(), list.end());
  }
  for (const std::string& rest : settings.labels.rest) {
    const std::string key = fold_case(rest);
    for (Event& event : events.list) {
      if (fold_case(event.name) == key) event.name = kRestName;
    }
  }
  std::ranges::stable_sort(events.list, {}, &Event::onset_s);
  about(events.source, [&] {
    if (std::ranges::all_of(events.list, &std::string::empty, &Event::name)) {
      throw InputError("lists no events with a name. Add a row for each block.");
    }
    refuse_milliseconds(events.list);
  });
  return events;
}

std::string to_tsv(const Events& events) {
  std::string text = "onset\tduration\ttrial_type\n";
  for (const Event& event : events.list) {
    text += fmt::format("{}\t{}\t{}\n", event.onset_s, event.duration_s, tsv_cell(event.name));
  }
  return text;
}

}  // namespace boldloop
