#include "plugins/registry.h"

#include <fmt/ranges.h>

#include <array>

#include "base/error.h"
#include "plugins/sinks/zmq/zmq_sink.h"
#include "plugins/sources/zmq/zmq_source.h"

namespace boldloop {
namespace {

struct SourcePlugin {
  std::string_view scheme;
  decltype(&open_source) source;
  decltype(&open_sender) sender;
};

struct SinkPlugin {
  std::string_view scheme;
  decltype(&open_sink) sink;
  decltype(&open_subscriber) subscriber;
};

constexpr std::array kSourcePlugins{SourcePlugin{"zmq:", open_zmq_source, open_zmq_sender}};
constexpr std::array kSinkPlugins{SinkPlugin{"zmq:", open_zmq_sink, open_zmq_subscriber}};

const auto& plugin_for(const auto& plugins, const std::string& url) {
  std::vector<std::string_view> schemes;
  for (const auto& plugin : plugins) {
    if (url.starts_with(plugin.scheme)) return plugin;
    schemes.push_back(plugin.scheme);
  }
  throw InputError("{}: unknown kind of address. Begin it with one of: {}", url,
                   fmt::join(schemes, " "));
}

}  // namespace

std::unique_ptr<Source> open_source(const std::string& url, boost::asio::io_context& loop,
                                    SourceListener& listener) {
  return plugin_for(kSourcePlugins, url).source(url, loop, listener);
}

std::unique_ptr<Sender> open_sender(const std::string& url, const SenderOptions& options) {
  return plugin_for(kSourcePlugins, url).sender(url, options);
}

std::unique_ptr<Sink> open_sink(const std::string& url) {
  return plugin_for(kSinkPlugins, url).sink(url);
}

std::unique_ptr<Subscriber> open_subscriber(const std::string& url) {
  return plugin_for(kSinkPlugins, url).subscriber(url);
}

}  // namespace boldloop
