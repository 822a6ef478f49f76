// Settings as users give them: in a file, or on the command line.
#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/settings_values.h"
#include "base/text.h"

namespace boldloop {
namespace {

constexpr std::size_t kMaxConfigBytes = 1 << 16;

Assignments collect_keys(const toml::table& file) {
  Assignments assignments;
  const auto add = [&](const std::string& key, const toml::node& value) {
    about(fmt::format("line {}", value.source().begin.line), [&] {
      Settings scratch;
      if (!assignments.insert(set_key(scratch, key, value)).second) {
        throw InputError("{} is set twice. Remove one.", key);
      }
    });
  };
  for (const auto& [section, node] : file) {
    if (!node.is_table()) {
      add(std::string(section.str()), node);
      continue;
    }
    for (const auto& [name, value] : *node.as_table()) {
      add(fmt::format("{}.{}", section.str(), name.str()), value);
    }
  }
  return assignments;
}

// In a file, paths count from its folder.
void anchor_paths(Settings& settings, const Path& folder) {
  const auto anchor = [&](Path& path) {
    if (!path.empty() && path != PlannedRun::kMarkers) path = (folder / path).lexically_normal();
  };
  for (const Key& key : keys_of(settings)) {
    if (auto* const* path = std::get_if<Path*>(&key.value)) anchor(**path);
    if (auto* const* paths = std::get_if<std::vector<Path>*>(&key.value))
      std::ranges::for_each(**paths, anchor);
  }
  for (PlannedRun& run : settings.session.runs) anchor(run.events);
  for (auto& [event, path] : settings.screen.pictures) anchor(path);
  auto& feedback = settings.feedback;
  if (!feedback.python.empty()) feedback.python = (folder / feedback.python).lexically_normal();
  if (feedback.interpreter.contains('/')) feedback.interpreter = folder / feedback.interpreter;
  const auto anchor_url = [&](std::string& url) {
    const std::size_t end = url.find(':') + 1;
    if (url.starts_with("folder:") || url.starts_with("file:"))
      url = url.substr(0, end) + (folder / url.substr(end)).string();
  };
  anchor_url(settings.session.source);
  std::ranges::for_each(settings.session.sinks, anchor_url);
}

}  // namespace

Assignments read_config(const Path& path) {
  return about(path.string(), [&] {
    const std::string text = read_text(path);
    if (text.size() > kMaxConfigBytes) {
      throw InputError("is larger than the limit of {} KiB. Check that it is the right file.",
                       kMaxConfigBytes >> 10);
    }
    try {
      Assignments assignments = collect_keys(parse_toml(text));
      Settings settings = with({}, assignments);
      anchor_paths(settings, absolute(path).parent_path());
      for (auto& [name, value] : assignments) value = value_of(find_key(settings, name));
      return assignments;
    } catch (const toml::parse_error& error) {
      throw InputError(
          "line {} is not valid TOML ({}). Write key = value, with text in straight quotes and "
          "numbers with a decimal point.",
          error.source().begin.line, error.description());
    }
  });
}

Assignments::value_type parse_assignment(const std::string& key_equals_value) {
  return about("--set " + key_equals_value, [&] {
    const auto equals = key_equals_value.find('=');
    if (equals == std::string::npos) throw InputError("has no value. Write --set key=value.");
    Settings scratch;
    return set_key(scratch, trim(key_equals_value.substr(0, equals)),
                   trim(key_equals_value.substr(equals + 1)));
  });
}

Sweep::Factor parse_factor(const std::string& key_equals_values) {
  return about("--sweep " + key_equals_values, [&] {
    const auto equals = key_equals_values.find('=');
    if (equals == std::string::npos) throw InputError("has no values. Write --sweep key=a,b.");
    const std::string key = trim(key_equals_values.substr(0, equals));
    const std::string text = key_equals_values.substr(equals + 1);
    try {
      const toml::table parsed = parse_toml("values = [" + text + "]");
      const toml::array* values = parsed["values"].as_array();
      // In brackets, as in a config. A key that takes a list needs two pairs for a list of one
      // list.
      const bool is_bracketed =
          values != nullptr && values->size() == 1 && values->front().is_array();
      return make_factor(key, is_bracketed ? values->front().as_array() : values);
    } catch (const toml::parse_error&) {
      toml::array words;  // The shell has taken the quotes off.
      std::istringstream list(text);
      for (std::string word; std::getline(list, word, ',');) words.push_back(trim(word));
      return make_factor(key, &words);
    }
  });
}

}  // namespace boldloop
