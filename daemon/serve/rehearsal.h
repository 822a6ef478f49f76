#pragma once

#include <functional>

#include "session/study/study.h"
#include "volume/run.h"

namespace boldloop {

// Runs scanner, daemon and stimulus program on three threads, joined by loopback sockets. Between
// runs the scanner waits for any training. `on_message` is called on the caller's thread.
void rehearse(Study study, const std::vector<RunOpener>& runs, double speed,
              const std::function<void(const pb::Feedback&)>& on_message,
              const std::function<void(const std::string& console_url)>& on_ready = {});

}  // namespace boldloop
