#include "console/access.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "plugins/transport/asio.h"

namespace boldloop {
namespace {

constexpr std::size_t kShortestToken = 16, kLongestToken = 256;

std::string given_token(const Credentials& credentials) {
  constexpr std::string_view kBearer = "Bearer ", kParameter = "&token=";
  if (credentials.authorization.starts_with(kBearer))
    return credentials.authorization.substr(kBearer.size());
  const std::string query = "&" + credentials.query;
  const std::size_t at = query.find(kParameter);
  if (at == std::string::npos) return "";
  const std::size_t start = at + kParameter.size();
  return query.substr(start, query.find('&', start) - start);
}

}  // namespace

// Takes as long wherever the two differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
  std::size_t differences = given.size() ^ secret.size();
  for (std::size_t i = 0; i < std::min(given.size(), secret.size()); ++i)
    differences |= static_cast<unsigned char>(given[i] ^ secret[i]);
  return differences == 0;
}

std::string read_token(const Path& path) {
  if (path.empty()) return "";
  std::string token = trim(about(path.string(), [&] { return read_text(path); }));
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  };
  if (token.size() < kShortestToken || token.size() > kLongestToken ||
      !std::ranges::all_of(token, is_plain))
    throw InputError("{}: is no token. Put {} to {} random letters and digits in it.",
                     path.string(), kShortestToken, kLongestToken);
  return token;
}

Access::Access(const Address& address, const Path& token_file) : token_(read_token(token_file)) {
  if (!token_.empty() || address.is_loopback()) return;
  throw InputError(
      "{}: other machines could reach the console there, so it needs a token. Put {} or more "
      "random letters and digits in a file, and name that in session.console_token.",
      address.url(), kShortestToken);
}

std::string_view Access::refusal(const Credentials& credentials) const {
  // Any other name could be one that a foreign site has pointed at this machine. The port is free,
  // for tunnels.
  const std::string name = fold_case(credentials.host.substr(0, credentials.host.rfind(':')));
  if (name != credentials.local_ip && name != "localhost" && name != "127.0.0.1" &&
      name != fold_case(boost::asio::ip::host_name()))
    return "That is not this machine's name. Use its IP address.";
  if (!credentials.origin.empty() &&
      fold_case(credentials.origin) != fold_case("http://" + credentials.host))
    return "Only the console's own pages may ask it.";
  if (!token_.empty() && !is_same_secret(given_token(credentials), token_))
    return "The token is missing or wrong. Add ?token= and the contents of session.console_token "
           "to the address.";
  return "";
}

}  // namespace boldloop
