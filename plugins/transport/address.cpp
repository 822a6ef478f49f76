#include "plugins/transport/address.h"

#include <regex>

#include "base/error.h"

namespace boldloop {

Address parse_address(const std::string& url, std::string_view scheme) {
  constexpr int kMaxPort = 65'535;
  static const std::regex form(R"(([\w+]{1,16})://([\w.*-]{0,253}):(\d{1,5})/?)");
  std::smatch parts;
  if (!std::regex_match(url, parts, form) || parts.str(1) != scheme ||
      std::stoi(parts[3]) > kMaxPort) {
    throw InputError("{}: is not an address. Write {}://HOST:PORT, with a port up to {}.", url,
                     scheme, kMaxPort);
  }
  const std::string host = parts[2];
  return {parts[1], host.empty() || host == "localhost" ? "127.0.0.1" : host, std::stoi(parts[3])};
}

void refuse_to_listen(const Address& address, std::string_view cause) {
  throw InputError(
      "{}: cannot listen there ({}). Choose a free port, and an IP address of this machine.",
      address.url(), cause);
}

void fail_unanswered(const Address& address, double patience_s) {
  throw std::runtime_error(
      fmt::format("{}: no answer for {:g} s. Start boldloop serve with this address as its "
                  "--source, and check any network.allow and network.key.",
                  address.url(), patience_s));
}

}  // namespace boldloop
