#pragma once

#include "plugins/sinks/context.h"

namespace boldloop {

// A file that always holds the latest prediction as JSON, whole.
std::unique_ptr<Sink> open_file_sink(const std::string& url, const SinkContext& context);

}  // namespace boldloop
