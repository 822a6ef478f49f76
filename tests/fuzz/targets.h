#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace boldloop {

// Each gives bytes to one of the project's parsers, and uses what that makes of them. It may throw
// an InputError, and nothing else.
using FuzzTargets = std::map<std::string, std::function<void(const std::string&)>>;
FuzzTargets file_targets();
FuzzTargets wire_targets();

// Where one input stands for several files or messages.
std::vector<std::string> parts_of(const std::string& bytes);

}  // namespace boldloop
