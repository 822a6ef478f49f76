#pragma once

#include <memory>
#include <string>

#include "plugins/peers.h"
#include "session/sink.h"
#include "session/source.h"

namespace boost::asio {
class io_context;
}

namespace boldloop {

// A URL's scheme picks the plugin. Each protocol has the daemon's end and the far end.

std::unique_ptr<Source> open_source(const std::string& url, boost::asio::io_context& loop,
                                    SourceListener& listener);
std::unique_ptr<Sender> open_sender(const std::string& url, const SenderOptions& options);

std::unique_ptr<Sink> open_sink(const std::string& url);
std::unique_ptr<Subscriber> open_subscriber(const std::string& url);

}  // namespace boldloop
