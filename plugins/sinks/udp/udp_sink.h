#pragma once

#include "plugins/sinks/context.h"

namespace boldloop {

// A datagram with a line of JSON for each message, sent to the address.
std::unique_ptr<Sink> open_udp_sink(const std::string& url, const SinkContext& context);
std::unique_ptr<Subscriber> open_udp_subscriber(const std::string& url);

}  // namespace boldloop
