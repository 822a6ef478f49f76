#pragma once

#include "plugins/transport/peers.h"
#include "session/sink.h"

namespace boldloop {

// Feedback over PUB and SUB; see proto/feedback.proto.

std::unique_ptr<Sink> open_zmq_sink(const std::string& url);
std::unique_ptr<Subscriber> open_zmq_subscriber(const std::string& url);

}  // namespace boldloop
