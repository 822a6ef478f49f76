#pragma once

#include <map>

#include "design/events.h"
#include "proto/control.pb.h"

namespace boldloop {

// The blocks that the stimulus program has announced for one run, on its own clock.
class Markers {
 public:
  static constexpr std::size_t kLimit = 10'000;

  [[nodiscard]] bool has(const pb::ControlRequest& marker) const {
    return durations_s_.contains({marker.time_s(), marker.name()});
  }
  void add(const pb::ControlRequest& marker) {
    durations_s_.emplace(std::pair(marker.time_s(), marker.name()), marker.duration_s());
  }
  [[nodiscard]] std::size_t size() const { return durations_s_.size(); }

  // On the run's clock, as a journal of that format means them.
  [[nodiscard]] Events events(const pb::RunClock& clock, unsigned format) const;

 private:
  std::map<std::pair<double, std::string>, double> durations_s_;  // By onset and name.
};

}  // namespace boldloop
