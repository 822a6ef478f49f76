#include "base/settings.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>
#include <toml++/toml.h>

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <utility>

#include "base/error.h"
#include "base/settings_keys.h"
#include "base/text.h"

namespace boldloop {
namespace {

constexpr std::size_t kMaxConfigBytes = 1 << 16;
constexpr std::size_t kMaxListLength = 256;

// toml++ limits how deep brackets nest, but a long dotted key would overflow its stack.
toml::table parse_toml(const std::string& text) {
  constexpr int kMaxDots = 5000;
  if (std::ranges::count(text, '.') > kMaxDots)
    throw InputError("has more than the limit of {} dots. Check that it is a config.", kMaxDots);
  return toml::parse(text);
}

Key find_key(Settings& settings, std::string_view name) {
  const auto keys = keys_of(settings);
  const auto key = std::ranges::find(keys, fold_case(name), &Key::name);
  if (key != keys.end()) return *key;
  // Those that share its section, or its name within another.
  const std::string folded = fold_case(name);
  std::vector<std::string_view> similar;
  for (const Key& each : keys) {
    const std::size_t dot = each.name.find('.');
    if (folded.starts_with(each.name.substr(0, dot + 1)) ||
        folded.ends_with(each.name.substr(dot + 1)))
      similar.push_back(each.name);
  }
  if (similar.empty())
    throw InputError("there is no key \"{}\". boldloop config lists them all.", name);
  throw InputError("there is no key \"{}\". Similar keys are {}.", name, fmt::join(similar, ", "));
}

// The empty choice is a default, which nobody need type.
std::string choices_of(const Key& key) {
  return fmt::to_string(fmt::join(key.choices.begin() + (key.choices.front().empty() ? 1 : 0),
                                  key.choices.end(), ", "));
}

std::string shown(const toml::node& node) {
  std::ostringstream text;
  text << toml::node_view(node);
  return text.str();
}

double number_in_range(const Key& key, const toml::node& node) {
  // In quotes too, but with no comma: "1,000" could be one, a thousand or a list.
  const std::string text = node.value_or("");
  const auto value = text.empty() || text.find(',') != std::string::npos ? node.value<double>()
                                                                         : parse_number(text);
  if (!value || !(*value >= key.low && *value <= key.high)) {
    throw InputError("{} is {}. Give a number from {} to {}, with a decimal point if it needs one.",
                     key.name, shown(node), key.low, key.high);
  }
  return *value;
}

void assign(double& value, const Key& key, const toml::node& node) {
  value = number_in_range(key, node);
}

void assign(std::optional<double>& value, const Key& key, const toml::node& node) {
  value = fold_case(node.value_or("")) == "auto" ? std::nullopt
                                                 : std::optional(number_in_range(key, node));
}

void assign(int& value, const Key& key, const toml::node& node) {
  const double number = number_in_range(key, node);
  value = static_cast<int>(number);
  if (value != number) throw InputError("{} is {}. Give a whole number.", key.name, number);
}

void assign(bool& value, const Key& key, const toml::node& node) {
  const std::string word = fold_case(node.value_or(shown(node)));
  if (word != "true" && word != "false") {
    throw InputError("{} is {}. Give true or false.", key.name, shown(node));
  }
  value = word == "true";
}

void assign(std::string& value, const Key& key, const toml::node& node) {
  value = node.value_or(shown(node));
  if (!is_plain_text(value)) throw InputError("{} is not plain text. Retype it.", key.name);
  if (key.choices.empty()) return;
  value = fold_case(value);
  if (std::ranges::find(key.choices, value) == key.choices.end()) {
    throw InputError("{} is {}. Give one of {}.", key.name, shown(node), choices_of(key));
  }
}

void assign(Path& value, const Key& key, const toml::node& node) {
  std::string text;
  assign(text, key, node);
  value = text;
}

// A single value stands for a list of one.
template <typename T>
void assign(std::vector<T>& values, const Key& key, const toml::node& node) {
  const toml::array* list = node.as_array();
  values.resize(list == nullptr ? 1 : list->size());
  if (values.size() > kMaxListLength) {
    throw InputError("{} has {} values. Give at most {}.", key.name, values.size(), kMaxListLength);
  }
  for (std::size_t i = 0; i < values.size(); ++i)
    assign(values[i], key, list == nullptr ? node : (*list)[i]);
}

template <typename T>
constexpr bool kIsListOfTables =
    std::is_same_v<T, std::vector<PlannedRun>> || std::is_same_v<T, std::vector<Sweep>>;

void add_runs(std::vector<PlannedRun>& runs, const toml::table& table) {
  PlannedRun run;
  int count = 1;
  const std::vector<Key> fields{
      {"type", &run.type, {}, "", 0, 0, {"training", "feedback", "transfer"}},
      {"events", &run.events, {}, ""},
      {"volumes", &run.volumes, {}, "", 0, 100'000},
      {"target", &run.target, {}, ""},
      {"count", &count, {}, "", 1, kMaxListLength}};
  for (const auto& [name, node] : table) {
    const auto field = std::ranges::find(fields, fold_case(name.str()), &Key::name);
    if (field == fields.end())
      throw InputError("there is no key \"{}\". A run has type, events, volumes, target and count.",
                       name.str());
    std::visit(
        [&, &given = node]<typename T>(T* value) {
          if constexpr (!kIsListOfTables<T>) assign(*value, *field, given);
        },
        field->value);
  }
  if (run.type.empty()) throw InputError("it has no type. Give training, feedback or transfer.");
  if (fold_case(run.events.string()) == PlannedRun::kMarkers) run.events = PlannedRun::kMarkers;
  runs.insert(runs.end(), count, run);
}

void assign(std::vector<PlannedRun>& runs, const Key& key, const toml::node& node) {
  const toml::array* list = node.as_array();
  if (list == nullptr || !(list->empty() || list->is_array_of_tables()))
    throw InputError("{} is no list of runs. Begin each with the line [[{}]].", key.name, key.name);
  runs.clear();
  for (int number = 1; const toml::node& run : *list) {
    about(fmt::format("entry {} of {}", number++, key.name),
          [&] { add_runs(runs, *run.as_table()); });
    if (runs.size() > kMaxListLength)
      throw InputError("{} is too long. List at most {} runs.", key.name, kMaxListLength);
  }
}

std::string to_toml(const std::string& value) {
  std::ostringstream text;
  text << std::quoted(value);
  return text.str();
}
std::string to_toml(const Path& value) { return to_toml(value.string()); }
std::string to_toml(const PlannedRun& run) {
  return fmt::format("{{type = {}, events = {}, volumes = {}, target = {}}}", to_toml(run.type),
                     to_toml(run.events), run.volumes, to_toml(run.target));
}
std::string to_toml(const Sweep& sweep) {
  std::string text = "{name = " + to_toml(sweep.name);
  for (const auto& [key, values] : sweep.factors)
    text += fmt::format(", {} = [{}]", to_toml(key), fmt::join(values, ", "));
  return text + "}";
}
std::string to_toml(const std::optional<double>& value) {
  return value ? fmt::format("{}", *value) : R"("auto")";
}
std::string to_toml(const auto& value) { return fmt::format("{}", value); }
template <typename T>
std::string to_toml(const std::vector<T>& values) {
  std::vector<std::string> texts(values.size());
  std::ranges::transform(values, texts.begin(), [](const T& value) { return to_toml(value); });
  return fmt::format("[{}]", fmt::join(texts, ", "));
}
std::string value_of(const Key& key) {
  return std::visit([](const auto* value) { return to_toml(*value); }, key.value);
}

Sweep::Factor make_factor(std::string_view name, const toml::array* values) {
  Settings scratch;
  const Key key = find_key(scratch, name);
  if (values == nullptr || values->empty() || values->size() > kMaxListLength)
    throw InputError("{} needs a list of 1 to {} values to sweep. Write [a, b].", key.name,
                     kMaxListLength);
  if (key.name.starts_with("compare.") || key.name == "session.runs")
    throw InputError("{} is no setting of a decoder, and cannot be swept. Leave it out.", key.name);
  Sweep::Factor factor{std::string(key.name), {}};
  for (const toml::node& node : *values) {
    std::visit(
        [&]<typename T>(T* value) {
          if constexpr (!kIsListOfTables<T>) assign(*value, key, node);
        },
        key.value);
    if (std::ranges::count(factor.values, value_of(key)) > 0)
      throw InputError("{} lists {} twice. Remove one.", key.name, value_of(key));
    factor.values.push_back(value_of(key));
  }
  return factor;
}

// Keys may be quoted or dotted. Their order on the page is kept, since it lays out the report.
Sweep make_sweep(const toml::table& table) {
  Sweep sweep;
  std::map<toml::source_position, Sweep::Factor> factors;
  for (const auto& [name, node] : table) {
    if (fold_case(name.str()) == "name") {
      assign(sweep.name, {"name", &sweep.name, {}, ""}, node);
    } else if (!node.is_table()) {
      factors[node.source().begin] = make_factor(name.str(), node.as_array());
    } else {
      for (const auto& [inner, values] : *node.as_table())
        factors[values.source().begin] =
            make_factor(fmt::format("{}.{}", name.str(), inner.str()), values.as_array());
    }
  }
  for (const auto& [position, factor] : factors) sweep.factors.push_back(factor);
  return sweep;
}

void assign(std::vector<Sweep>& sweeps, const Key& key, const toml::node& node) {
  const toml::array* list = node.as_array();
  if (list == nullptr || !(list->empty() || list->is_array_of_tables()))
    throw InputError("{} is no list of sweeps. Begin each with the line [[{}]].", key.name,
                     key.name);
  sweeps.clear();
  for (const toml::node& sweep : *list) {
    sweeps.push_back(about(fmt::format("entry {} of {}", sweeps.size() + 1, key.name),
                           [&] { return make_sweep(*sweep.as_table()); }));
  }
}

// Returns the assignment in its one spelling, so that two can be compared as text.
Assignments::value_type set_key(Settings& settings, std::string_view name, const toml::node& node) {
  const Key key = find_key(settings, name);
  std::visit([&](auto* value) { assign(*value, key, node); }, key.value);
  return {std::string(key.name), value_of(key)};
}

Assignments::value_type set_key(Settings& settings, std::string_view name,
                                const std::string& text) {
  try {
    return set_key(settings, name, *parse_toml("value = " + text).get("value"));
  } catch (const toml::parse_error&) {
    return set_key(settings, name, toml::value(text));  // The shell has taken the quotes off.
  }
}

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

Settings with(Settings settings, const Assignments& assignments) {
  for (const auto& [name, text] : assignments) set_key(settings, name, text);
  return settings;
}

Assignments all_settings(Settings settings) {
  Assignments assignments;
  for (const Key& key : keys_of(settings)) assignments.emplace(key.name, value_of(key));
  return assignments;
}

Assignments changes(const Settings& before, const Settings& after) {
  Assignments changed = all_settings(after);
  std::erase_if(changed, [old = all_settings(before)](const auto& each) {
    return old.at(each.first) == each.second;
  });
  return changed;
}

Assignments offline_settings(const Settings& settings) {
  Settings offline;
  offline.offline = settings.offline;
  return changes({}, offline);
}

Assignments model_settings(Settings settings) {
  Assignments assignments;
  for (const Key& key : keys_of(settings)) {
    if (key.scope != Scope::kCommand) assignments.emplace(key.name, value_of(key));
  }
  return assignments;
}

void refuse_offline(const Settings& settings) {
  const Assignments offline = offline_settings(settings);
  if (offline.empty()) return;
  throw InputError(
      "{} is for compare and permute alone, since the live path cannot do it. Leave it out, or use "
      "the config that compare recommends.",
      offline.begin()->first);
}

Settings over_model(const Settings& trained, Assignments user) {
  refuse_offline(with({}, user));
  Settings settings = trained;
  // The file that asked training to estimate the lag may serve for decoding too.
  if (!with({}, user).labels.lag_s) user.erase("labels.lag_s");
  for (const auto& [name, text] : user) {
    const Key key = find_key(settings, name);
    if (key.scope == Scope::kTraining && value_of(key) != text) {
      throw InputError("was trained with {} = {}, not {}. Leave that key out, or train again.",
                       name, value_of(key), text);
    }
    if (key.scope == Scope::kModel && value_of(key) != text) {
      spdlog::warn("using {} = {}, though the model was trained with {}.", name, text,
                   value_of(key));
    }
  }
  return with(settings, user);
}

std::string describe_settings(Settings settings) {
  std::string text;
  std::string_view section;
  for (const Key& key : keys_of(settings)) {
    const auto dot = key.name.find('.');
    if (std::exchange(section, key.name.substr(0, dot)) != key.name.substr(0, dot)) {
      text += fmt::format("{}[{}]\n", text.empty() ? "" : "\n", section);
    }
    text += fmt::format("# {}\n", key.meaning);
    if (key.high > key.low) text += fmt::format("# From {} to {}.\n", key.low, key.high);
    if (!key.choices.empty()) text += fmt::format("# One of {}.\n", choices_of(key));
    text += fmt::format("{} = {}\n", key.name.substr(dot + 1), value_of(key));
  }
  return text;
}

}  // namespace boldloop
