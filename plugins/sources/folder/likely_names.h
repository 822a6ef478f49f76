#pragma once

#include <string>
#include <vector>

namespace boldloop {

// What an export may call the file after this one: each number one higher, the first and last
// together, or a later series starting again.
std::vector<std::string> likely_next_names(const std::string& name);

}  // namespace boldloop
