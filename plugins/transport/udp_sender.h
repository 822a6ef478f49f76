#pragma once

#include "plugins/transport/address.h"
#include "plugins/transport/asio.h"

namespace boldloop {

// Looks the host up, so call it before the scan. Refuses one that is not known.
boost::asio::ip::address resolve(const Address& address, boost::asio::io_context& loop);

// Never waits. A datagram that finds no room or no listener is dropped.
class UdpSender {
 public:
  UdpSender(const Address& address, boost::asio::io_context& loop);

  void send(std::string_view bytes);

 private:
  boost::asio::ip::udp::endpoint endpoint_;
  boost::asio::ip::udp::socket socket_;
};

}  // namespace boldloop
