#include "plugins/transport/tcp_listener.h"

#include <netinet/tcp.h>
#include "base/error.h"
#include "plugins/transport/gate.h"

namespace boldloop {

using boost::asio::ip::tcp;

tcp::acceptor listen_on(const Address& address, boost::asio::io_context& loop) {
  try {
    const auto host = boost::asio::ip::make_address(address.host == "*" ? "0.0.0.0" : address.host);
    return {loop, tcp::endpoint(host, address.port)};
  } catch (const boost::system::system_error& error) {
    refuse_to_listen(address, error.code().message());
  }
}

std::string url_of(const tcp::acceptor& acceptor, std::string_view scheme) {
  const tcp::endpoint endpoint = acceptor.local_endpoint();
  return fmt::format("{}://{}:{}", scheme, endpoint.address().to_string(), endpoint.port());
}

bool admit(tcp::socket& socket, const tcp::endpoint& peer) {
  if (!gate_admits(peer.address().to_string())) return false;

  for (const auto& [option, value] : {std::pair(TCP_NODELAY, 1),
                                      {TCP_KEEPIDLE, kProbeSeconds},
                                      {TCP_KEEPINTVL, kProbeSeconds},
                                      {TCP_KEEPCNT, kProbeCount}})
    setsockopt(socket.native_handle(), IPPROTO_TCP, option, &value, sizeof value);
  boost::system::error_code error;
  return !socket.set_option(tcp::socket::keep_alive(true), error);
}

TcpListener::TcpListener(const Address& address, boost::asio::io_context& loop,
                         OnConnection on_connection)
    : acceptor_(listen_on(address, loop)),
      newcomer_(loop),
      timer_(loop),
      url_(url_of(acceptor_, address.scheme)),
      on_connection_(std::move(on_connection)) {
  accept();
}

void TcpListener::accept() {
  acceptor_.async_accept(
      peer_, std::function([this](boost::system::error_code error, tcp::socket socket) {
        if (error == boost::asio::error::operation_aborted) return;
        if (error) {
          pause();  // Out of descriptors, most likely, and trying again at once would take a core.
          return;
        }
        if (admit(socket, peer_)) newcomer_ = std::move(socket);
        hand_over();
      }));
}

void TcpListener::hand_over() {
  if (newcomer_.is_open() && !on_connection_(newcomer_)) {
    pause();
    return;
  }
  const tcp::socket unwanted = std::move(newcomer_);
  accept();
}

void TcpListener::pause() {
  timer_.expires_after(std::chrono::milliseconds(5));
  timer_.async_wait(std::function([this](boost::system::error_code error) {
    if (!error) hand_over();
  }));
}

}  // namespace boldloop
