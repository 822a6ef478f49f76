#pragma once

#include <memory>

#include "base/settings.h"
#include "plugins/transport/peers.h"
#include "session/source.h"

namespace boost::asio {
class io_context;
}

namespace boldloop {

// The loop and the listener outlive the source.
struct SourceContext {
  boost::asio::io_context& loop;
  SourceListener& listener;
  Settings settings;
  // When a session is resumed: what has come since then is wanted, if the source still has it.
  std::optional<double> since_unix_time_s = std::nullopt;
};

}  // namespace boldloop
