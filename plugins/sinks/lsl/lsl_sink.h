#pragma once

#include "plugins/sinks/context.h"

namespace boldloop {

// Lab Streaming Layer: messages out, triggers and markers in. liblsl runs in a child process,
// plugins/lsl_bridge, so this end builds without it.
std::unique_ptr<Sink> open_lsl_sink(const std::string& url, const SinkContext& context);

}  // namespace boldloop
