#pragma once

#include <string>

namespace boldloop {

// Loads a shared library built against boldloop/plugin.h, and registers its parts for good.
void load_site_plugin(const std::string& path);

}  // namespace boldloop
