#include "base/settings.h"

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>
#include <utility>
#include <variant>

#include "base/error.h"
#include "base/text.h"

namespace boldloop {
namespace {

constexpr std::size_t kMaxConfigBytes = 1 << 16;
constexpr std::size_t kMaxListLength = 64;

enum class Scope : std::uint8_t {
  kCommand,   // Holds for one command.
  kModel,     // Kept by the model; a later command may set it again.
  kTraining,  // Kept by the model, and fixed from then on.
};

struct Key {
  std::string_view name;
  std::variant<bool*, int*, double*, std::string*, std::vector<double>*> value;
  Scope scope;
  std::string_view meaning;
  double low = 0, high = 0;
  std::vector<std::string_view> choices = {};  // NOLINT(readability-redundant-member-init)
};

std::vector<Key> keys_of(Settings& s) {
  using enum Scope;
  // clang-format off
  return {
      {"run.discard_volumes", &s.run.discard_volumes, kModel,
       "Volumes at each run's start that are not yet in steady state.", 0, 10'000},
      {"run.tr_s", &s.run.tr_s, kCommand,
       "Repetition time, in place of the one in the images; 0 takes theirs.", 0, kMaxTrSeconds},
      {"labels.lag_s", &s.labels.lag_s, kModel,
       "Haemodynamic lag: an event labels the volumes this much later.", 0, 30},
      {"preprocess.motion", &s.preprocess.motion, kTraining,
       "Rigid motion correction to the session's reference volume."},
      {"preprocess.fwhm_mm", &s.preprocess.fwhm_mm, kTraining,
       "Gaussian smoothing; 0 for none.", 0, 30},
      {"baseline.rest_s", &s.baseline.rest_s, kTraining,
       "Time constant of the baseline over rest, used with a schedule.", 1, 100'000},
      {"baseline.running_s", &s.baseline.running_s, kTraining,
       "Time constant of the baseline over all volumes, used without one.", 1, 100'000},
      {"select.scheme", &s.select.scheme, kTraining,
       "Voxel selection: the highest F values, or the whole mask.", 0, 0, {"top", "none"}},
      {"select.count", &s.select.count, kTraining,
       "Voxels that the scheme \"top\" keeps.", 1, 1'000'000},
      {"features.pca_variance", &s.features.pca_variance, kTraining,
       "Fraction of the variance that PCA keeps; 0 for no PCA.", 0, 1},
      {"svm.kernel", &s.svm.kernel, kTraining,
       "The kernel; \"auto\" searches both.", 0, 0, {"linear", "rbf", "auto"}},
      {"svm.c", &s.svm.c, kTraining,
       "Values of LIBSVM's C to search; [] scales a grid to the data.", 1e-12, 1e9},
      {"svm.gamma", &s.svm.gamma, kTraining,
       "Values of the RBF kernel's gamma to search; [] scales a grid to the data.", 1e-12, 1e9},
      {"serve.gap_wait_tr", &s.serve.gap_wait_tr, kCommand,
       "How many TRs a volume waits for an earlier one that has not come.", 0, 100},
  };
  // clang-format on
}

Key find_key(Settings& settings, std::string_view name) {
  const auto keys = keys_of(settings);
  const auto key = std::ranges::find(keys, fold_case(name), &Key::name);
  if (key != keys.end()) return *key;
  std::vector<std::string_view> names(keys.size());
  std::ranges::transform(keys, names.begin(), &Key::name);
  throw InputError("there is no key \"{}\". The keys are {}.", name, fmt::join(names, ", "));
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
  value = fold_case(node.value_or(""));
  if (std::ranges::find(key.choices, value) == key.choices.end()) {
    throw InputError("{} is {}. Give one of {}.", key.name, shown(node),
                     fmt::join(key.choices, ", "));
  }
}

void assign(std::vector<double>& values, const Key& key, const toml::node& node) {
  const toml::array* list = node.as_array();
  if (list == nullptr) {
    values = {number_in_range(key, node)};
    return;
  }
  if (list->size() > kMaxListLength) {
    throw InputError("{} has {} values. Give at most {}.", key.name, list->size(), kMaxListLength);
  }
  values.clear();
  for (const toml::node& item : *list) values.push_back(number_in_range(key, item));
  std::ranges::sort(values);
}

std::string to_toml(const std::string& value) { return fmt::format("\"{}\"", value); }
std::string to_toml(const auto& value) { return fmt::format("{}", value); }
std::string value_of(const Key& key) {
  return std::visit([](const auto* value) { return to_toml(*value); }, key.value);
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
    return set_key(settings, name, *toml::parse("value = " + text).get("value"));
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

}  // namespace

Assignments read_config(const Path& path) {
  return about(path.string(), [&] {
    const std::string text = read_text(path);
    if (text.size() > kMaxConfigBytes) {
      throw InputError("is larger than the limit of {} KiB. Check that it is the right file.",
                       kMaxConfigBytes >> 10);
    }
    try {
      return collect_keys(toml::parse(text));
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

Settings with(Settings settings, const Assignments& assignments) {
  for (const auto& [name, text] : assignments) set_key(settings, name, text);
  return settings;
}

Assignments model_settings(Settings settings) {
  Assignments assignments;
  for (const Key& key : keys_of(settings)) {
    if (key.scope != Scope::kCommand) assignments.emplace(key.name, value_of(key));
  }
  return assignments;
}

Settings over_model(const Settings& trained, const Assignments& user) {
  Settings settings = trained;
  for (const auto& [name, text] : user) {
    const Key key = find_key(settings, name);
    if (key.scope == Scope::kTraining && value_of(key) != text) {
      throw InputError("was trained with {} = {}, not {}. Leave that key out, or train again.",
                       name, value_of(key), text);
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
    if (!key.choices.empty()) text += fmt::format("# One of {}.\n", fmt::join(key.choices, ", "));
    text += fmt::format("{} = {}\n", key.name.substr(dot + 1), value_of(key));
  }
  return text;
}

}  // namespace boldloop
