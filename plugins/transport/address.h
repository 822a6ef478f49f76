#pragma once

#include <string>

namespace boldloop {

struct Address {
  std::string host;
  int port;
};

// SCHEME://HOST:PORT. Without a host, or with "localhost", it is the loopback address.
Address parse_address(const std::string& url, std::string_view scheme);

}  // namespace boldloop
