#include "base/settings.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/settings_values.h"

namespace boldloop {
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
