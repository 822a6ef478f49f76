#pragma once

#include <map>
#include <string>
#include <vector>

#include "volume/run.h"

namespace boldloop {

// When a series' volumes began, by one clock.
class Ticks {
 public:
  // The line through the first and last ticks.
  struct Line {
    double tr_s, doubt_s;
    bool is_exact;  // Every tick lies on it.
  };

  // The steps in which such a clock may count, from the coarsest. Its ticks show which it is.
  explicit Ticks(std::vector<double> steps_s) : steps_s_(std::move(steps_s)) {}

  void add(int index, double time_s);

  [[nodiscard]] const std::map<int, double>& times_s() const { return times_s_; }
  [[nodiscard]] double step_s() const { return steps_s_.front(); }
  // Anonymisers leave a constant time, and GE gives the series' start, to within a second.
  [[nodiscard]] bool advances() const { return latest_s_ - earliest_s_ > 1.5 * step_s(); }

  // Whether that volume, or each one, lies where this TR puts it: from the first, and from the one
  // before.
  [[nodiscard]] bool keeps_to(double tr_s, int index) const;
  [[nodiscard]] bool keeps_to(double tr_s) const;

  // These need a clock that advances.
  [[nodiscard]] int span() const { return times_s_.rbegin()->first - times_s_.begin()->first; }
  [[nodiscard]] double mean_step_s() const;
  [[nodiscard]] Line line() const;
  // "2.35 s" or "from 2 to 6 s", for messages.
  [[nodiscard]] std::string intervals() const;

 private:
  std::vector<double> steps_s_;
  std::map<int, double> times_s_;
  double earliest_s_ = 0, latest_s_ = 0;
};

// Within what single precision can hold of a run's length.
bool is_multiple(double time_s, double step_s);

}  // namespace boldloop
