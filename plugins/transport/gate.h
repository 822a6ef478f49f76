#pragma once

#include <optional>
#include <string>

#include "base/settings.h"
#include "plugins/transport/address.h"

namespace boldloop {

// Who may connect to any of this process's sockets.

// Call this before any socket is opened: it is not locked.
void set_gate(const Settings& settings);

// Whether network.allow lets this IPv4 address in. It logs each one's first refusal.
bool gate_admits(const std::string& ip);
bool has_allow_list();

// Both as Z85 text. One pair serves the daemon and all its ZeroMQ peers.
struct CurveKeys {
  std::string public_key, secret_key;
};
const std::optional<CurveKeys>& gate_keys();

bool is_key_file(const Path& path);
// The contents of a new file for network.key.
std::string make_key_file();

// Warns of an address that any machine could use.
void warn_if_open(const Address& address, bool has_keys);

}  // namespace boldloop
