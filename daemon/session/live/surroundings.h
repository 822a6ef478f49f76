#pragma once

#include "base/clock.h"
#include "session/record/journal_writer.h"

namespace boldloop {

// All that a live session takes from the machine, so that a test can stand in for it.
struct Surroundings {
  Post post;
  std::function<Clock::time_point()> now = [] { return Clock::now(); };
  std::function<double(Clock::time_point)> to_unix_time_s = unix_time_s;
  DiskOpener open = open_disk;

  [[nodiscard]] double now_unix_time_s() const { return to_unix_time_s(now()); }
};

}  // namespace boldloop
