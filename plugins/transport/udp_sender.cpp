#include "plugins/transport/udp_sender.h"

#include "base/error.h"

namespace boldloop {

boost::asio::ip::address resolve(const Address& address, boost::asio::io_context& loop) {
  boost::system::error_code error;
  const auto found = boost::asio::ip::udp::resolver(loop).resolve(boost::asio::ip::udp::v4(),
                                                                  address.host, "0", error);
  if (found.empty() || address.port == 0)
    throw InputError("{}: cannot be sent to. Give the stimulus computer's address and port.",
                     address.url());
  return found.begin()->endpoint().address();
}

UdpSender::UdpSender(const Address& address, boost::asio::io_context& loop)
    : endpoint_(resolve(address, loop), address.port), socket_(loop, endpoint_.protocol()) {
  socket_.non_blocking(true);
}

void UdpSender::send(std::string_view bytes) {
  boost::system::error_code ignored;
  socket_.send_to(boost::asio::buffer(bytes), endpoint_, 0, ignored);
}

}  // namespace boldloop
