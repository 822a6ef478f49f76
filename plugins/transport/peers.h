#pragma once

#include <set>
#include <thread>

#include "base/clock.h"
#include "volume/run.h"

namespace boldloop {

namespace pb {
class Feedback;
}

struct SenderOptions {
  RunInfo run;        // Its volume count is 0 if unknown.
  double patience_s;  // Gives up when the daemon has taken nothing for this long.
  std::set<std::string> faults;
  bool is_off_pace = false;  // It is played faster or slower than it was scanned.
};

// Plays the scanner's end of a source, for one run.
class Sender {
 public:
  virtual ~Sender() = default;

  // Lets time pass, and does meanwhile whatever the protocol needs.
  virtual void wait_until(Clock::time_point time) { std::this_thread::sleep_until(time); }

  // Returns once the volume is on its way. It may be a missing one.
  virtual void send(int index, const PackedVolume& volume) = 0;

  // Volumes that are kept in case they must be sent again.
  [[nodiscard]] virtual std::size_t unacknowledged_count() const { return 0; }

  // Returns once the daemon has the whole run, as far as the protocol can tell. Throws if it
  // refused any of it.
  virtual void finish(int /*volume_count*/) {}
};

// Plays the stimulus program's end of a sink.
class Subscriber {
 public:
  virtual ~Subscriber() = default;

  // False if nothing came in time, or a signal came first.
  virtual bool receive(pb::Feedback& message, std::chrono::milliseconds timeout) = 0;
};

// For protocols that count volumes as they come, where a gap would shift every later label.
void refuse_missing(int index, const PackedVolume& volume);

// As stored if that is plain 16-bit, which every receiver takes, and otherwise as floats.
PackedVolume as_short_or_float(const PackedVolume& volume);

// Sixteen random hexadecimal digits.
std::string random_id();

}  // namespace boldloop
