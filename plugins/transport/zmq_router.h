#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "base/clock.h"
#include "plugins/transport/asio.h"
#include "plugins/transport/zmq_socket.h"

namespace boldloop {

// A ROUTER socket served by the event loop. It must live as long as the loop runs.
class ZmqRouter {
 public:
  // The sender's identity, and the empty frame that a REQ socket adds.
  using Envelope = std::vector<std::string>;

  struct Request {
    Envelope envelope;
    zmq::message_t body;
    bool has_extra_frames = false;
    Clock::time_point time;
  };

  ZmqRouter(const std::string& url, std::int64_t max_frame_bytes, boost::asio::io_context& loop,
            std::function<void(const Request&)> on_request);
  ZmqRouter(const ZmqRouter&) = delete;
  ZmqRouter& operator=(const ZmqRouter&) = delete;
  ~ZmqRouter();

  // Never waits. A reply to a peer that has gone, or is not reading, is dropped.
  void reply(const Envelope& envelope, const std::string& body);

  [[nodiscard]] std::string url() const { return zmq_.url(); }

 private:
  void watch();
  void look_again();
  void collect();
  void serve_one();

  ZmqSocket zmq_;
  boost::asio::posix::stream_descriptor descriptor_;
  std::function<void(const Request&)> on_request_;
  std::deque<Request> requests_;
  std::size_t queued_bytes_ = 0;
  bool will_look_again_ = false;
};

}  // namespace boldloop
