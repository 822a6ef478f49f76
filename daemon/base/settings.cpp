#include "base/settings.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>
#include <toml++/toml.h>

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <utility>
#include <variant>

#include "base/error.h"
#include "base/text.h"

namespace boldloop {
namespace {

constexpr std::size_t kMaxConfigBytes = 1 << 16;
constexpr std::size_t kMaxListLength = 256;

enum class Scope : std::uint8_t {
  kCommand,   // Holds for one command.
  kModel,     // Kept by the model; a later command may set it again.
  kTraining,  // Kept by the model, and fixed from then on.
};

struct Key {
  std::string_view name;
  std::variant<bool*, int*, double*, std::optional<double>*, std::string*, std::vector<double>*,
               std::vector<std::string>*>
      value;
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
      {"run.voxel_mm", &s.run.voxel_mm, kCommand,
       "Three voxel sizes, in place of those in the images; [] takes theirs.", 0.05, 50},
      {"run.axes", &s.run.axes, kCommand,
       "Where the stored axes point, such as LAS, for images with a dummy orientation."},
      {"run.slice_times_s", &s.run.slice_times_s, kCommand,
       "Each stored slice's time, in place of those in the images.", 0, kMaxTrSeconds},
      {"scanner.echo", &s.scanner.echo, kModel,
       "The echo to use, from 1; 0 averages all echoes, weighted by echo time.", 0, 32},
      {"scanner.moco", &s.scanner.moco, kModel,
       "Which to take when the scanner sends a motion-corrected series too.", 0, 0,
       {"original", "corrected"}},
      {"events.onset_column", &s.events.onset_column, kCommand,
       "The column of an events table or stimulus log that holds the onsets."},
      {"events.duration_column", &s.events.duration_column, kCommand,
       "The column that holds the durations."},
      {"events.name_column", &s.events.name_column, kCommand,
       "The column that holds the class names."},
      {"events.time_unit", &s.events.time_unit, kCommand,
       "The unit of a table's onsets and durations.", 0, 0, {"s", "ms"}},
      {"events.duration_s", &s.events.duration_s, kCommand,
       "One duration for every event of a table, in place of a column; 0 for none.", 0, 100'000},
      {"events.start_s", &s.events.start_s, kCommand,
       "The time of the first stored volume on a table's clock.", -1e10, 1e10},
      {"labels.rest", &s.labels.rest, kModel,
       "Event names that mean rest, as a gap between events does."},
      {"labels.lag_s", &s.labels.lag_s, kModel,
       "Haemodynamic lag: an event labels the volumes this much later; \"auto\" estimates it.", 0, 30},
      {"preprocess.slice_timing", &s.preprocess.slice_timing, kTraining,
       "Interpolates every slice to the start of its TR, which adds half a TR of lag."},
      {"preprocess.motion", &s.preprocess.motion, kTraining,
       "Rigid motion correction to the session's reference volume."},
      {"preprocess.fwhm_mm", &s.preprocess.fwhm_mm, kTraining,
       "Gaussian smoothing; 0 for none.", 0, 30},
      {"preprocess.despike", &s.preprocess.despike, kTraining,
       "Squashes single voxels' brief outliers."},
      {"preprocess.site_stages", &s.preprocess.site_stages, kTraining,
       "Stages from site plugins, each as NAME or NAME:OPTIONS, run before motion correction."},
      {"artifact.displacement_mm", &s.artifact.displacement_mm, kModel,
       "A volume with a larger framewise displacement is flagged; 0 for no limit.", 0, 100},
      {"artifact.dvars_ratio", &s.artifact.dvars_ratio, kModel,
       "So is one whose DVARS is this many times the usual; 0 for no limit.", 0, 100},
      {"baseline.rest_s", &s.baseline.rest_s, kTraining,
       "Time constant of the baseline over rest, used with a schedule.", 1, 100'000},
      {"baseline.running_s", &s.baseline.running_s, kTraining,
       "Time constant of the baseline over all volumes, used without one.", 1, 100'000},
      {"nuisance.drift", &s.nuisance.drift, kTraining,
       "Regresses out the linear drift that the baseline lags behind."},
      {"nuisance.motion", &s.nuisance.motion, kTraining,
       "Regresses out the six motion parameters."},
      {"nuisance.global", &s.nuisance.global, kTraining,
       "Regresses out the brain's mean signal."},
      {"select.scheme", &s.select.scheme, kTraining,
       "Voxel selection: the highest F values, or the whole mask.", 0, 0, {"top", "none"}},
      {"select.count", &s.select.count, kTraining,
       "Voxels that the scheme \"top\" keeps.", 1, 1'000'000},
      {"select.few_count", &s.select.few_count, kTraining,
       "Voxels for the RBF kernel when svm.kernel is \"auto\".", 1, 1'000'000},
      {"features.pca_variance", &s.features.pca_variance, kTraining,
       "Fraction of the variance that PCA keeps; 0 for no PCA.", 0, 1},
      {"features.whiten", &s.features.whiten, kTraining,
       "Weighs voxels by their F, and undoes the correlations of the noise."},
      {"svm.kernel", &s.svm.kernel, kTraining,
       "The kernel; \"auto\" tries the linear one on many voxels and RBF on few.", 0, 0, {"linear", "rbf", "auto"}},
      {"svm.c", &s.svm.c, kTraining,
       "Values of LIBSVM's C to search; [] scales a grid to the data.", 1e-12, 1e9},
      {"svm.gamma", &s.svm.gamma, kTraining,
       "Values of the RBF kernel's gamma to search; [] scales a grid to the data.", 1e-12, 1e9},
      {"serve.gap_wait_tr", &s.serve.gap_wait_tr, kCommand,
       "How many TRs a volume waits for an earlier one that has not come.", 0, 100},
      {"plugins.libraries", &s.plugins.libraries, kCommand,
       "Shared libraries with site plugins; in a file, paths count from its folder."},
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
    throw InputError("{} is {}. Give one of {}.", key.name, shown(node),
                     fmt::join(key.choices, ", "));
  }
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

std::string to_toml(const std::string& value) {
  std::ostringstream text;
  text << std::quoted(value);
  return text.str();
}
std::string to_toml(const std::vector<std::string>& values) {
  std::vector<std::string> quoted(values.size());
  std::ranges::transform(values, quoted.begin(),
                         [](const std::string& value) { return to_toml(value); });
  return fmt::format("[{}]", fmt::join(quoted, ", "));
}
std::string to_toml(const std::optional<double>& value) {
  return value ? fmt::format("{}", *value) : R"("auto")";
}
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
      Assignments assignments = collect_keys(toml::parse(text));
      if (auto libraries = with({}, assignments).plugins.libraries; !libraries.empty()) {
        for (std::string& library : libraries) library = absolute(path).parent_path() / library;
        assignments["plugins.libraries"] = to_toml(libraries);
      }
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

Settings over_model(const Settings& trained, Assignments user) {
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
    if (!key.choices.empty()) text += fmt::format("# One of {}.\n", fmt::join(key.choices, ", "));
    text += fmt::format("{} = {}\n", key.name.substr(dot + 1), value_of(key));
  }
  return text;
}

}  // namespace boldloop
