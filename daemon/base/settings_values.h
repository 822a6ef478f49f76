#pragma once

#include <toml++/toml.h>
#include "base/settings_keys.h"

namespace boldloop {

// One key's value, from TOML and back. Each refuses what the key does not allow.

toml::table parse_toml(const std::string& text);

Key find_key(Settings& settings, std::string_view name);
std::string choices_of(const Key& key);
std::string value_of(const Key& key);

// Both return the assignment in its one spelling, so that two can be compared as text.
Assignments::value_type set_key(Settings& settings, std::string_view name, const toml::node& node);
Assignments::value_type set_key(Settings& settings, std::string_view name, const std::string& text);

Sweep::Factor make_factor(std::string_view name, const toml::array* values);

}  // namespace boldloop
