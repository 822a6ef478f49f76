#pragma once

#include <functional>
#include <memory>
#include <string>

#include "plugins/sinks/context.h"
#include "plugins/sources/context.h"

namespace boldloop {

// A URL's scheme picks the plugin. Each built-in protocol has the daemon's end and the far end.

std::unique_ptr<Source> open_source(const std::string& url, const SourceContext& context);
std::unique_ptr<Sender> open_sender(const std::string& url, const SenderOptions& options);

std::unique_ptr<Sink> open_sink(const std::string& url, const SinkContext& context);
std::unique_ptr<Subscriber> open_subscriber(const std::string& url);

// Call these before any work starts: the lists are not locked.
void register_source(const std::string& scheme, const std::function<decltype(open_source)>& open);
void register_sink(const std::string& scheme, const std::function<decltype(open_sink)>& open);

}  // namespace boldloop
