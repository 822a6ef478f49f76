#pragma once

#include "plugins/registry.h"

namespace boldloop {

// Acknowledged volumes over DEALER and ROUTER; see proto/volume.proto.

inline constexpr std::size_t kMaxVolumeMessageBytes = 64 << 20;

std::unique_ptr<Source> open_zmq_source(const std::string& url, boost::asio::io_context& loop,
                                        SourceListener& listener);
std::unique_ptr<Sender> open_zmq_sender(const std::string& url, const SenderOptions& options);

}  // namespace boldloop
