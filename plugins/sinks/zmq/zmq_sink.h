#pragma once

#include "plugins/sinks/context.h"

namespace boldloop {

// Feedback over PUB and SUB, as in proto/feedback.proto or, for zmq+json://, as JSON.

std::unique_ptr<Sink> open_zmq_sink(const std::string& url, const SinkContext& context);
std::unique_ptr<Subscriber> open_zmq_subscriber(const std::string& url);

}  // namespace boldloop
