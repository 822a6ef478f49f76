#pragma once

#include "plugins/sinks/context.h"

namespace boldloop {

// Pyneal's results server: a connection asks for one volume of the present run.
std::unique_ptr<Sink> open_pyneal_sink(const std::string& url, const SinkContext& context);

}  // namespace boldloop
