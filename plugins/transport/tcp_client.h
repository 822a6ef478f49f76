#pragma once

#include "base/clock.h"
#include "plugins/transport/address.h"
#include "plugins/transport/asio.h"

namespace boldloop {

// Calls `attempt` until it succeeds, for a daemon that may not have started yet.
void retry_until_answered(const Address& address, double patience_s,
                          const std::function<bool()>& attempt);

// A blocking connection, for playing the scanner. No call waits longer than the patience.
class TcpClient {
 public:
  TcpClient(Address address, double patience_s);

  void write(std::string_view bytes);
  std::string read(std::size_t count);

 private:
  [[noreturn]] void fail(const std::string& cause) const;

  Address address_;
  Clock::duration patience_;
  boost::asio::ip::tcp::iostream stream_;
};

}  // namespace boldloop
