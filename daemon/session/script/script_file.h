#pragma once

#include "base/settings.h"

namespace boldloop {

// The lab's own code that feedback.python names, read once, and the program that is to run it.
struct ScriptFile {
  explicit ScriptFile(const Settings& settings);

  bool operator==(const ScriptFile&) const = default;

  Path path;
  std::string function, text;
  std::vector<std::string> command;
};

// Of "folder/lab.py:score".
Path script_path(const Settings& settings);
std::string script_function(const Settings& settings);

// python/host/boldloop_host.py. boldloop_embed() in CMake defines it.
std::string_view embedded_boldloop_host_py();

}  // namespace boldloop
