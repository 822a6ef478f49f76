#include "plugins/transport/zmq_socket.h"

#include "base/error.h"
#include "plugins/transport/gate.h"

namespace boldloop {
namespace {

std::string tcp_endpoint(const Address& address) {
  return Address{"tcp", address.host, address.port}.url();
}

// Other tools' protocols have no keys.
std::optional<CurveKeys> keys_for(const Address& address) {
  return address.scheme.starts_with("zmq") ? gate_keys() : std::nullopt;
}

}  // namespace

ZmqSocket::ZmqSocket(zmq::socket_type type, std::int64_t max_frame_bytes) : socket(context, type) {
  socket.set(zmq::sockopt::maxmsgsize, max_frame_bytes);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::handshake_ivl, 5000);
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::tcp_keepalive_idle, kProbeSeconds);
  socket.set(zmq::sockopt::tcp_keepalive_intvl, kProbeSeconds);
  socket.set(zmq::sockopt::tcp_keepalive_cnt, kProbeCount);
}

void ZmqSocket::bind(const Address& address) {
  scheme_ = address.scheme;
  const auto keys = keys_for(address);
  warn_if_open(address, keys.has_value());
  if (keys) {
    socket.set(zmq::sockopt::curve_server, 1);
    socket.set(zmq::sockopt::curve_secretkey, keys->secret_key);
  }
  doorman_.emplace(context, socket, keys ? keys->public_key : "");
  if (keys || has_allow_list()) socket.set(zmq::sockopt::zap_domain, "boldloop");
  // Time for the last messages to leave at a stop, but not for ever if a peer has stalled.
  socket.set(zmq::sockopt::linger, 500);
  try {
    socket.bind(tcp_endpoint(address));
  } catch (const zmq::error_t& error) {
    refuse_to_listen(address, error.what());
  }
}

void ZmqSocket::connect(const Address& address) {
  socket.set(zmq::sockopt::reconnect_ivl, 20);
  if (const auto keys = keys_for(address)) {
    socket.set(zmq::sockopt::curve_serverkey, keys->public_key);
    socket.set(zmq::sockopt::curve_publickey, keys->public_key);
    socket.set(zmq::sockopt::curve_secretkey, keys->secret_key);
  }
  try {
    socket.connect(tcp_endpoint(address));
  } catch (const zmq::error_t& error) {
    throw InputError("{}: cannot connect there ({}). Give the daemon's host and port.",
                     address.url(), error.what());
  }
}

std::string ZmqSocket::url() const {
  return socket.get(zmq::sockopt::last_endpoint).replace(0, 3, scheme_);
}

bool ZmqSocket::receive(zmq::message_t& frame, std::chrono::milliseconds timeout) {
  socket.set(zmq::sockopt::rcvtimeo, static_cast<int>(timeout.count()));
  try {
    return socket.recv(frame).has_value();
  } catch (const zmq::error_t& error) {
    if (error.num() != EINTR) throw;
    return false;
  }
}

}  // namespace boldloop
