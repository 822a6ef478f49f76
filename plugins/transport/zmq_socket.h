#pragma once

#include <optional>
#include <string>
#include <zmq.hpp>

#include "plugins/transport/address.h"
#include "plugins/transport/zmq_doorman.h"

namespace boldloop {

// A socket with its own I/O thread, so that a large volume never holds up a small result.
class ZmqSocket {
 public:
  // A peer that sends a frame above `max_frame_bytes` is disconnected.
  ZmqSocket(zmq::socket_type type, std::int64_t max_frame_bytes);

  void bind(const Address& address);
  void connect(const Address& address);

  [[nodiscard]] std::string url() const;

  // False if nothing came in time, or a signal came first.
  bool receive(zmq::message_t& frame, std::chrono::milliseconds timeout);

  zmq::context_t context;
  zmq::socket_t socket;

 private:
  std::string scheme_;
  std::optional<ZmqDoorman> doorman_;
};

}  // namespace boldloop
