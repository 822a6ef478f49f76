#pragma once

#include <functional>
#include <memory>

#include "plugins/transport/peers.h"
#include "proto/control.pb.h"
#include "session/sink.h"

namespace boost::asio {
class io_context;
}

namespace boldloop {

// The loop outlives the sink.
struct SinkContext {
  boost::asio::io_context& loop;
  // Takes a stimulus program's request to the session. Call it on the loop's thread.
  std::function<pb::ControlReply(const pb::ControlRequest&)> ask;
};

}  // namespace boldloop
