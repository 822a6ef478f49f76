#include "plugins/transport/gate.h"

#include <spdlog/spdlog.h>
#include <zmq.h>

#include <mutex>
#include <set>
#include <sstream>

#include "base/error.h"
#include "base/text.h"
#include "plugins/transport/asio.h"

namespace boldloop {
namespace {

using boost::asio::ip::network_v4;
constexpr std::size_t kKeyLength = 40;

struct Gate {
  std::vector<network_v4> allowed;
  std::optional<CurveKeys> keys;
};

Gate& gate() {
  static Gate one;
  return one;
}

network_v4 parse_network(const std::string& entry) {
  boost::system::error_code error;
  const std::string text = trim(entry);
  const auto network =
      boost::asio::ip::make_network_v4(text.contains('/') ? text : text + "/32", error);
  if (error)
    throw InputError(
        "network.allow lists \"{}\". Give IP addresses, as 192.168.0.7, or networks, as "
        "192.168.0.0/24.",
        entry);
  return network.canonical();
}

CurveKeys read_keys(const Path& path) {
  CurveKeys keys;
  std::istringstream(read_text(path)) >> keys.public_key >> keys.secret_key;
  std::string derived(kKeyLength, ' ');
  if (keys.secret_key.size() != kKeyLength ||
      zmq_curve_public(derived.data(), keys.secret_key.c_str()) != 0 || derived != keys.public_key)
    throw InputError("is no key file, or is damaged. Give one that boldloop keygen wrote.");
  return keys;
}

}  // namespace

void set_gate(const Settings& settings) {
  gate() = {};
  std::ranges::transform(settings.network.allow, std::back_inserter(gate().allowed), parse_network);
  if (const Path& path = settings.network.key; !path.empty())
    gate().keys = about(path.string(), [&] { return read_keys(path); });
}

bool has_allow_list() { return !gate().allowed.empty(); }

bool gate_admits(const std::string& ip) {
  if (!has_allow_list() || ip == "127.0.0.1") return true;
  boost::system::error_code error;
  const auto address = boost::asio::ip::make_address_v4(ip, error);
  const auto holds = [&](const network_v4& network) {
    return network_v4(address, network.prefix_length()).canonical() == network;
  };
  if (!error && std::ranges::any_of(gate().allowed, holds)) return true;
  constexpr std::size_t kMaxLoggedAddresses = 100;
  static std::mutex mutex;
  static std::set<std::string> logged;
  if (const std::scoped_lock lock(mutex);
      logged.size() < kMaxLoggedAddresses && logged.insert(ip).second)
    spdlog::warn(
        "refused a connection from {}. If that machine is yours, add it to network.allow, and then "
        "restart the programs on both.",
        ip);
  return false;
}

const std::optional<CurveKeys>& gate_keys() { return gate().keys; }

bool is_key_file(const Path& path) {
  try {
    std::error_code ignored;
    return is_regular_file(path, ignored) && file_size(path, ignored) < 4 * kKeyLength &&
           !read_keys(path).secret_key.empty();
  } catch (const InputError&) {
    return false;
  }
}

std::string make_key_file() {
  CurveKeys keys{std::string(kKeyLength, ' '), std::string(kKeyLength, ' ')};
  if (zmq_curve_keypair(keys.public_key.data(), keys.secret_key.data()) != 0)
    throw std::runtime_error("this ZeroMQ library was built without CURVE");
  return keys.public_key + "\n" + keys.secret_key + "\n";
}

void warn_if_open(const Address& address, bool has_keys) {
  if (!address.is_loopback() && !has_keys && !has_allow_list())
    spdlog::warn("{}: any machine that can reach it may use it. List yours in network.allow.",
                 address.url());
}

}  // namespace boldloop
