#pragma once

#include <functional>

#include "base/clock.h"
#include "session/setup/study.h"
#include "volume/run.h"

namespace boldloop {

// Scanner, daemon and stimulus program on three threads, joined by real transports.
struct Rehearsal {
  static constexpr std::string_view kAnyPort = "zmq://127.0.0.1:0";

  struct Scan {
    RunOpener open;
    double speed;  // As for replay.
  };
  std::vector<Scan> scans;
  std::string source_url{kAnyPort}, sink_url{kAnyPort};

  // The first two are called on the caller's thread, and the last on the scanner's.
  std::function<void(const pb::Feedback&)> on_message;
  std::function<void(const std::string& console_url)> on_ready = [](const std::string&) {};
  std::function<void(int index, Clock::time_point)> on_send;

  // Between scans the scanner waits for the last one's end, and for any training.
  void run(Study study) const;
};

}  // namespace boldloop
