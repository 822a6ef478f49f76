#include "plugins/transport/zmq_doorman.h"

#include <netinet/in.h>
#include <spdlog/spdlog.h>

#include <zmq_addon.hpp>

#include "base/bytes.h"
#include "plugins/transport/gate.h"

namespace boldloop {

ZmqDoorman::ZmqDoorman(zmq::context_t& context, zmq::socket_t& door, const std::string& public_key)
    : context_(&context),
      door_(&door),
      questions_(context, zmq::socket_type::rep),
      newcomers_(context, zmq::socket_type::pair),
      key_bytes_(public_key.size() * 4 / 5, 0) {
  if (!public_key.empty())
    zmq_z85_decode(reinterpret_cast<std::uint8_t*>(key_bytes_.data()), public_key.c_str());
  questions_.set(zmq::sockopt::linger, 0);
  questions_.bind("inproc://zeromq.zap.01");
  zmq_socket_monitor(door.handle(), "inproc://newcomers", ZMQ_EVENT_ACCEPTED);
  newcomers_.connect("inproc://newcomers");
  thread_ = std::jthread([this] {
    for (bool is_open = true; is_open;) {
      try {
        attend();
      } catch (const zmq::error_t& error) {
        is_open = error.num() == EINTR;
      }
    }
  });
}

ZmqDoorman::~ZmqDoorman() {
  zmq_socket_monitor(door_->handle(), nullptr, 0);
  zmq_ctx_shutdown(context_->handle());  // The one way to wake the thread.
}

void ZmqDoorman::attend() {
  std::array<zmq::pollitem_t, 2> items{
      {{questions_.handle(), 0, ZMQ_POLLIN, 0}, {newcomers_.handle(), 0, ZMQ_POLLIN, 0}}};
  zmq::poll(items.data(), items.size());
  if (items[0].revents != 0) answer();
  if (items[1].revents != 0) count_newcomer();
}

void ZmqDoorman::count_newcomer() {
  const zmq::multipart_t event(newcomers_);
  const int newcomer = ByteReader(event.peekstr(0).substr(sizeof(std::uint16_t))).read<int>();
  const std::string endpoint = event.peekstr(1);
  descriptors_.insert(newcomer);
  // Not every departure is reported, and a descriptor may since have gone to something else.
  std::erase_if(descriptors_, [&](int descriptor) {
    sockaddr_in own{};
    socklen_t size = sizeof own;
    return getsockname(descriptor, reinterpret_cast<sockaddr*>(&own), &size) != 0 ||
           own.sin_family != AF_INET ||
           !endpoint.ends_with(fmt::format(":{}", ntohs(own.sin_port)));
  });
  if (descriptors_.size() <= kMaxConnections || descriptors_.erase(newcomer) == 0) return;
  shutdown(newcomer, SHUT_RDWR);
  if (!std::exchange(has_warned_, true))
    spdlog::warn(
        "{}: connections pass the limit of {}, so new ones are refused. Close those that are not "
        "needed.",
        endpoint, kMaxConnections);
}

void ZmqDoorman::answer() {
  constexpr std::size_t kId = 1, kAddress = 3, kKey = 6;
  const zmq::multipart_t request(questions_);
  zmq::multipart_t reply;
  const bool has_key =
      key_bytes_.empty() || (request.size() > kKey && request.peekstr(kKey) == key_bytes_);
  const bool is_admitted = gate_admits(request.peekstr(kAddress)) && has_key;
  for (const std::string& frame : std::initializer_list<std::string>{
           "1.0", request.peekstr(kId), is_admitted ? "200" : "400", "", "", ""})
    reply.addstr(frame);
  reply.send(questions_);
}

}  // namespace boldloop
