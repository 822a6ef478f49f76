#pragma once

#include <string>
#include <thread>
#include <zmq.hpp>

namespace boldloop {

// Answers ZeroMQ's question about each new connection in a context (ZAP, its RFC 27). Without
// this, a CURVE server would admit any key at all.
class ZmqDoorman {
 public:
  // `public_key` is the one to admit, as Z85 text; empty for a socket with no keys.
  ZmqDoorman(zmq::context_t& context, const std::string& public_key);
  ZmqDoorman(const ZmqDoorman&) = delete;
  ZmqDoorman& operator=(const ZmqDoorman&) = delete;
  // Shuts the context down, which is the one way to wake its thread.
  ~ZmqDoorman() { zmq_ctx_shutdown(context_->handle()); }

 private:
  void answer();

  zmq::context_t* context_;
  zmq::socket_t socket_;
  std::string key_bytes_;
  std::jthread thread_;
};

}  // namespace boldloop
