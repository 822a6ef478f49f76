#include "base/settings_values.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <iomanip>
#include <set>
#include <sstream>
#include "base/error.h"
#include "base/text.h"

namespace boldloop {

namespace {

constexpr std::size_t kMaxListLength = 256;

std::string shown(const toml::node& node) {
  std::ostringstream text;
  text << toml::node_view(node);
  return text.str();
}

double number_in_range(const Key& key, const toml::node& node) {
  // In quotes too, but with no comma: "1,000" could be one, a thousand or a list.
  const std::string text = node.value_or("");
  const auto value = text.empty() || text.contains(',') ? node.value<double>() : parse_number(text);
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
void assign(std::map<std::string, T>& values, const Key& key, const toml::node& node) {
  const toml::table* table = node.as_table();
  if (table == nullptr)
    throw InputError(
        "{0} is {1}. Write the line [{0}], and below it a line event = \"...\" for each event.",
        key.name, shown(node));
  if (table->size() > kMaxListLength)
    throw InputError("{} has {} events. Give at most {}.", key.name, table->size(), kMaxListLength);
  values.clear();
  for (std::set<std::string> names; const auto& [name, value] : *table) {
    if (!value.is_value() || !is_plain_text(name.str()))
      throw InputError(
          "{} needs one text for each event. Put a name with a dot or a space in quotes.",
          key.name);
    if (!names.insert(fold_case(trim(name.str()))).second)
      throw InputError("{} has the event \"{}\" twice. Remove one.", key.name, name.str());
    assign(values[std::string(name.str())], key, value);
  }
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
template <typename T>
std::string to_toml(const std::map<std::string, T>& values) {
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const auto& [name, value] : values) texts.push_back(to_toml(name) + " = " + to_toml(value));
  return fmt::format("{{{}}}", fmt::join(texts, ", "));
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

}  // namespace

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
    if (std::ranges::contains(factor.values, value_of(key)))
      throw InputError("{} lists {} twice. Remove one.", key.name, value_of(key));
    factor.values.push_back(value_of(key));
  }
  return factor;
}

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

}  // namespace boldloop
