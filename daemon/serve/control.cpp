#include "serve/control.h"

#include "base/error.h"
#include "plugins/transport/zmq_socket.h"

namespace boldloop {

pb::ControlReply ask_daemon(const std::string& url, const pb::ControlRequest& request) {
  constexpr std::chrono::seconds kPatience(3);
  ZmqSocket zmq(zmq::socket_type::dealer, kMaxMessageBytes);
  zmq.connect(parse_address(url, "zmq"));
  zmq.socket.send(zmq::buffer(request.SerializeAsString()), zmq::send_flags::dontwait);
  zmq::message_t frame;
  pb::ControlReply reply;
  if (!zmq.receive(frame, kPatience) || !reply.ParseFromString(frame.to_string()) ||
      (!reply.has_error() && !reply.has_result() && reply.status().state().empty())) {
    throw std::runtime_error(
        fmt::format("{}: no daemon answers there. Start boldloop serve, or give its --control "
                    "address and any network.key.",
                    url));
  }
  if (reply.has_error()) throw InputError("{}", reply.error());
  return reply;
}

}  // namespace boldloop
