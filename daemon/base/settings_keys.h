#pragma once

#include <cstdint>
#include <variant>

#include "base/settings.h"

namespace boldloop {

enum class Scope : std::uint8_t {
  kCommand,   // Holds for one command.
  kModel,     // Kept by the model; a later command may set it again.
  kTraining,  // Kept by the model, and fixed from then on.
};

struct Key {
  std::string_view name;
  std::variant<bool*, int*, double*, std::optional<double>*, std::string*, std::vector<double>*,
               std::vector<std::string>*, Path*, std::vector<Path>*, std::vector<PlannedRun>*,
               std::vector<Sweep>*, std::map<std::string, std::string>*,
               std::map<std::string, Path>*>
      value;
  Scope scope;
  std::string_view meaning;
  double low = 0, high = 0;
  std::vector<std::string_view> choices = {};  // NOLINT(readability-redundant-member-init)
};

// Every key, bound to its place in `s`.
std::vector<Key> keys_of(Settings& s);

// Without those that can name a file, a machine, a person or the arm.
Assignments shareable(Assignments assignments);

}  // namespace boldloop
