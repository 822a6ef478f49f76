#include "plugins/transport/zmq_router.h"

#include <utility>

namespace boldloop {
namespace {

// Past these, and ZeroMQ's own small queue, TCP holds the sender back. Nothing is dropped.
constexpr std::size_t kMaxQueuedRequests = 256;
constexpr std::size_t kMaxQueuedBytes = 128 << 20;
constexpr int kZmqQueueLength = 8;

}  // namespace

ZmqRouter::ZmqRouter(const std::string& url, std::int64_t max_frame_bytes,
                     boost::asio::io_context& loop, std::function<void(const Request&)> on_request)
    : zmq_(zmq::socket_type::router, max_frame_bytes),
      descriptor_(loop),
      on_request_(std::move(on_request)) {
  zmq_.socket.set(zmq::sockopt::rcvhwm, kZmqQueueLength);
  zmq_.bind(url);
  descriptor_.assign(zmq_.socket.get(zmq::sockopt::fd));
  watch();
  look_again();
}

ZmqRouter::~ZmqRouter() { descriptor_.release(); }  // ZeroMQ closes its own descriptor.

void ZmqRouter::watch() {
  descriptor_.async_wait(boost::asio::posix::stream_descriptor::wait_read, [this](auto error) {
    if (error) return;
    serve_one();
    watch();
  });
}

// ZeroMQ's descriptor signals an edge, which any call on the socket may swallow.
void ZmqRouter::look_again() {
  if (std::exchange(will_look_again_, true)) return;
  boost::asio::post(descriptor_.get_executor(), [this] {
    will_look_again_ = false;
    serve_one();
  });
}

// Takes everything that has come, so that time spent behind another request counts as latency.
void ZmqRouter::collect() {
  zmq::message_t frame;
  while (requests_.size() < kMaxQueuedRequests && queued_bytes_ < kMaxQueuedBytes &&
         zmq_.receive(frame, {})) {
    Request& request = requests_.emplace_back();
    request.time = Clock::now();
    request.envelope.push_back(frame.to_string());
    zmq_.receive(request.body, {});
    if (request.body.empty() && request.body.more()) {
      request.envelope.emplace_back();
      zmq_.receive(request.body, {});
    }
    request.has_extra_frames = request.body.more();
    while (zmq_.socket.get(zmq::sockopt::rcvmore) != 0) zmq_.receive(frame, {});
    queued_bytes_ += request.body.size();
  }
}

// One at a time, so that a flood cannot shut out timers, signals or other sockets.
void ZmqRouter::serve_one() {
  collect();
  if (requests_.empty()) return;
  const Request request = std::move(requests_.front());
  requests_.pop_front();
  queued_bytes_ -= request.body.size();
  on_request_(request);
  look_again();
}

void ZmqRouter::reply(const Envelope& envelope, const std::string& body) {
  for (const std::string& frame : envelope) {
    zmq_.socket.send(zmq::buffer(frame), zmq::send_flags::sndmore);
  }
  zmq_.socket.send(zmq::buffer(body), zmq::send_flags::none);
  look_again();
}

}  // namespace boldloop
