#include "plugins/transport/zmq_server.h"

#include <utility>

namespace boldloop {
namespace {

// Past these, and ZeroMQ's own small queue, TCP holds the sender back. Nothing is dropped.
constexpr std::size_t kMaxQueuedRequests = 256;
constexpr std::size_t kMaxQueuedBytes = 128 << 20;
constexpr int kZmqQueueLength = 8;
constexpr std::size_t kMaxFrames = 3;

}  // namespace

ZmqServer::ZmqServer(zmq::socket_type type, const Address& address, std::int64_t max_frame_bytes,
                     boost::asio::io_context& loop, std::function<void(const Request&)> on_request)
    : has_envelopes_(type == zmq::socket_type::router),
      zmq_(type, max_frame_bytes),
      descriptor_(loop),
      on_request_(std::move(on_request)) {
  zmq_.socket.set(zmq::sockopt::rcvhwm, kZmqQueueLength);
  zmq_.bind(address);
  descriptor_.assign(zmq_.socket.get(zmq::sockopt::fd));
  watch();
  look_again();
}

ZmqServer::~ZmqServer() { descriptor_.release(); }  // ZeroMQ closes its own descriptor.

void ZmqServer::watch() {
  descriptor_.async_wait(boost::asio::posix::stream_descriptor::wait_read, [this](auto error) {
    if (error) return;
    serve_one();
    watch();
  });
}

// ZeroMQ's descriptor signals an edge, which any call on the socket may swallow.
void ZmqServer::look_again() {
  if (std::exchange(will_look_again_, true)) return;
  boost::asio::post(descriptor_.get_executor(), [this] {
    will_look_again_ = false;
    serve_one();
  });
}

// Takes everything that has come, so that time spent behind another request counts as latency.
void ZmqServer::collect(Clock::time_point since) {
  zmq::message_t frame;
  while (requests_.size() < kMaxQueuedRequests && queued_bytes_ < kMaxQueuedBytes &&
         zmq_.receive(frame, {})) {
    Request& request = requests_.emplace_back();
    request.time = since;
    while (has_envelopes_ && frame.more() &&
           (request.envelope.empty() || (request.envelope.size() == 1 && frame.empty()))) {
      request.envelope.push_back(frame.to_string());
      zmq_.receive(frame, {});
    }
    for (bool has_more = true; has_more;) {
      has_more = frame.more();
      request.size_bytes += frame.size();
      if (request.frames.size() < kMaxFrames)
        request.frames.push_back(std::exchange(frame, zmq::message_t()));
      if (has_more) zmq_.receive(frame, {});
    }
    queued_bytes_ += request.size_bytes;
  }
}

// One at a time, so that a flood cannot shut out timers, signals or other sockets.
void ZmqServer::serve_one() {
  const auto start = Clock::now();
  collect(start);
  if (requests_.empty()) return;
  const Request request = std::move(requests_.front());
  requests_.pop_front();
  queued_bytes_ -= request.size_bytes;
  on_request_(request);
  collect(start);  // It came at some time meanwhile, and a latency had better err high.
  look_again();
}

void ZmqServer::reply(const Envelope& envelope, const std::string& body) {
  for (const std::string& frame : envelope) {
    zmq_.socket.send(zmq::buffer(frame), zmq::send_flags::sndmore);
  }
  zmq_.socket.send(zmq::buffer(body), zmq::send_flags::dontwait);
  look_again();
}

}  // namespace boldloop
