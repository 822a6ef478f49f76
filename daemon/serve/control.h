#pragma once

#include <string>

#include "proto/control.pb.h"

namespace boldloop {

inline constexpr std::string_view kDefaultControlUrl = "zmq://127.0.0.1:5557";
inline constexpr std::int64_t kMaxControlBytes = 1 << 16;

// One request to a running daemon. Throws if it does not answer, or answers with an error.
pb::ControlReply ask_daemon(const std::string& url, const pb::ControlRequest& request);

}  // namespace boldloop
