#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "base/clock.h"
#include "plugins/transport/asio.h"
#include "plugins/transport/zmq_socket.h"

namespace boldloop {

// A ROUTER or PAIR socket served by the event loop. It must live as long as the loop runs.
class ZmqServer {
 public:
  // On a ROUTER: the sender's identity, and the empty frame that a REQ socket adds.
  using Envelope = std::vector<std::string>;

  struct Request {
    Envelope envelope;
    std::vector<zmq::message_t> frames;  // At least one. Those past the third are dropped.
    std::size_t size_bytes = 0;
    Clock::time_point time;
  };

  ZmqServer(zmq::socket_type type, const Address& address, std::int64_t max_frame_bytes,
            boost::asio::io_context& loop, std::function<void(const Request&)> on_request);
  ZmqServer(const ZmqServer&) = delete;
  ZmqServer& operator=(const ZmqServer&) = delete;
  ~ZmqServer();

  // Never waits. A reply to a peer that has gone, or is not reading, is dropped.
  void reply(const Envelope& envelope, const std::string& body);

  [[nodiscard]] std::string url() const { return zmq_.url(); }

 private:
  void watch();
  void look_again();
  void collect(Clock::time_point since);
  void serve_one();

  bool has_envelopes_;
  ZmqSocket zmq_;
  boost::asio::posix::stream_descriptor descriptor_;
  std::function<void(const Request&)> on_request_;
  std::deque<Request> requests_;
  std::size_t queued_bytes_ = 0;
  bool will_look_again_ = false;
};

}  // namespace boldloop
