#pragma once

#include <functional>
#include "plugins/transport/address.h"
#include "plugins/transport/asio.h"

namespace boldloop {

// Bound and listening. Refuses an address that it cannot have.
boost::asio::ip::tcp::acceptor listen_on(const Address& address, boost::asio::io_context& loop);
std::string url_of(const boost::asio::ip::tcp::acceptor& acceptor, std::string_view scheme);

// Sets a new connection up. False if network.allow keeps its peer out. The peer is as accept gave
// it, since Dimon has often reset the connection by now.
bool admit(boost::asio::ip::tcp::socket& socket, const boost::asio::ip::tcp::endpoint& peer);

// Accepts connections on a loop. It must live as long as the loop runs.
class TcpListener {
 public:
  // It returns false to be asked again soon. Later connections wait in the kernel meanwhile.
  using OnConnection = std::function<bool(boost::asio::ip::tcp::socket&)>;

  TcpListener(const Address& address, boost::asio::io_context& loop, OnConnection on_connection);

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  void accept();
  void hand_over();
  void pause();

  boost::asio::ip::tcp::acceptor acceptor_;
  boost::asio::ip::tcp::socket newcomer_;
  boost::asio::ip::tcp::endpoint peer_;
  boost::asio::steady_timer timer_;
  std::string url_;
  OnConnection on_connection_;
};

}  // namespace boldloop
