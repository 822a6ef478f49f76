#pragma once

#include "plugins/sources/context.h"

namespace boldloop {

// Acknowledged volumes over DEALER and ROUTER; see proto/volume.proto.

std::unique_ptr<Source> open_zmq_source(const std::string& url, const SourceContext& context);
std::unique_ptr<Sender> open_zmq_sender(const std::string& url, const SenderOptions& options);

}  // namespace boldloop
