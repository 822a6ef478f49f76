#pragma once

#include "base/clock.h"
#include "volume/run.h"

namespace boldloop {

namespace pb {
class Feedback;
}

struct SenderOptions {
  double tr_s;
  double patience_s;  // Gives up when the daemon has taken nothing for this long.
};

// Plays the scanner's end of a source, for one run.
class Sender {
 public:
  virtual ~Sender() = default;

  // Sends the volume at `due`, or as soon after as the daemon can take it.
  virtual void send(int index, const PackedVolume& volume, Clock::time_point due) = 0;

  // Returns once the daemon has the whole run. Throws if it refused any of it.
  virtual void finish(int volume_count) = 0;
};

// Plays the stimulus program's end of a sink.
class Subscriber {
 public:
  virtual ~Subscriber() = default;

  // False if nothing came in time, or a signal came first.
  virtual bool receive(pb::Feedback& message, std::chrono::milliseconds timeout) = 0;
};

}  // namespace boldloop
