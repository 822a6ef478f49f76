#pragma once

#include "plugins/sinks/context.h"

namespace boldloop {

// A line of JSON for each message, to every client. Clients may send requests the same way.
std::unique_ptr<Sink> open_tcp_sink(const std::string& url, const SinkContext& context);
std::unique_ptr<Subscriber> open_tcp_subscriber(const std::string& url);

}  // namespace boldloop
