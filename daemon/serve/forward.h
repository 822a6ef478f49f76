#pragma once

#include "base/settings.h"

namespace boldloop {

// Passes a source's volumes on to a daemon over ZeroMQ, until a signal stops it.
void forward(const std::string& source_url, const std::string& daemon_url,
             const Settings& settings);

}  // namespace boldloop
