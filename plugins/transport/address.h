#pragma once

#include <string>

namespace boldloop {

// For any one message from the network.
inline constexpr std::size_t kMaxMessageBytes = 64 << 20;

// A peer that has vanished without closing is found by TCP's probes, and makes way for its return.
inline constexpr int kProbeSeconds = 2, kProbeCount = 15;

struct Address {
  std::string scheme, host;
  int port;

  [[nodiscard]] bool is_loopback() const { return host.starts_with("127."); }
  [[nodiscard]] std::string url() const {
    return scheme + "://" + host + ":" + std::to_string(port);
  }
};

// SCHEME://HOST:PORT. Without a host, or with "localhost", it is the loopback address.
Address parse_address(const std::string& url, std::string_view scheme);

[[noreturn]] void refuse_to_listen(const Address& address, std::string_view cause);
[[noreturn]] void fail_unanswered(const Address& address, double patience_s);

}  // namespace boldloop
