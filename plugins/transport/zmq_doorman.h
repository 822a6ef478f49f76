#pragma once

#include <set>
#include <string>
#include <thread>
#include <zmq.hpp>

namespace boldloop {

// Stands at a bound socket, the only one of its context. It answers ZeroMQ's question about each
// new connection (ZAP, its RFC 27), without which a CURVE server would admit any key at all. It
// also limits their number, which ZeroMQ does not.
class ZmqDoorman {
 public:
  static constexpr std::size_t kMaxConnections = 64;

  // `public_key` is the one to admit, as Z85 text; empty for a socket with no keys.
  ZmqDoorman(zmq::context_t& context, zmq::socket_t& door, const std::string& public_key);
  ZmqDoorman(const ZmqDoorman&) = delete;
  ZmqDoorman& operator=(const ZmqDoorman&) = delete;
  ~ZmqDoorman();

 private:
  void attend();
  void answer();
  void count_newcomer();

  zmq::context_t* context_;
  zmq::socket_t* door_;
  zmq::socket_t questions_, newcomers_;
  std::string key_bytes_;
  std::set<int> descriptors_;
  bool has_warned_ = false;
  std::jthread thread_;
};

}  // namespace boldloop
