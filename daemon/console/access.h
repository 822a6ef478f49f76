#pragma once

#include <string>

#include "base/files.h"
#include "plugins/transport/address.h"

namespace boldloop {

// What a request says of where it comes from. Any of these may be empty.
struct Credentials {
  std::string host, origin, authorization, query;
  std::string local_ip;  // The one that the connection came in on.
};

// Empty for an empty path. Refuses a file that holds no token.
std::string read_token(const Path& path);
bool is_same_secret(std::string_view given, std::string_view secret);

// Who may use the console.
class Access {
 public:
  // Refuses an address beyond loopback that has no token.
  Access(const Address& address, const Path& token_file);

  // Why the request is refused; empty if it is not.
  [[nodiscard]] std::string_view refusal(const Credentials& credentials) const;

 private:
  std::string token_;
};

}  // namespace boldloop
