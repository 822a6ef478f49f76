#include "plugins/transport/zmq_doorman.h"

#include <zmq_addon.hpp>

#include "plugins/transport/gate.h"

namespace boldloop {

ZmqDoorman::ZmqDoorman(zmq::context_t& context, const std::string& public_key)
    : context_(&context),
      socket_(context, zmq::socket_type::rep),
      key_bytes_(public_key.size() * 4 / 5, 0) {
  if (!public_key.empty())
    zmq_z85_decode(reinterpret_cast<std::uint8_t*>(key_bytes_.data()), public_key.c_str());
  socket_.set(zmq::sockopt::linger, 0);
  socket_.bind("inproc://zeromq.zap.01");
  thread_ = std::jthread([this] {
    for (bool is_open = true; is_open;) {
      try {
        answer();
      } catch (const zmq::error_t& error) {
        is_open = error.num() == EINTR;
      }
    }
  });
}

void ZmqDoorman::answer() {
  constexpr std::size_t kId = 1, kAddress = 3, kKey = 6;
  zmq::multipart_t request(socket_), reply;
  const bool has_key =
      key_bytes_.empty() || (request.size() > kKey && request.peekstr(kKey) == key_bytes_);
  const bool is_admitted = gate_admits(request.peekstr(kAddress)) && has_key;
  for (const std::string& frame : std::initializer_list<std::string>{
           "1.0", request.peekstr(kId), is_admitted ? "200" : "400", "", "", ""})
    reply.addstr(frame);
  reply.send(socket_);
}

}  // namespace boldloop
