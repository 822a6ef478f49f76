#pragma once

#include "plugins/sinks/context.h"

namespace boldloop {

// OpenNFT's datagrams: the time and the feedback as 32-bit floats, between two marks for each run.
std::unique_ptr<Sink> open_opennft_sink(const std::string& url, const SinkContext& context);

}  // namespace boldloop
