#pragma once

#include <map>
#include <optional>
#include <vector>

#include "proto/feedback.pb.h"

namespace boldloop {

// Tells the scanner's triggers from stray keys, and numbers them, by fitting them to the TR's grid
// and to the run's first volume. A trigger has two times: `time_s` on the stimulus program's clock,
// and `heard_s` on the session's.
class TriggerClock {
 public:
  struct Trigger {
    double time_s, heard_s;
  };

  struct Fit {
    std::map<int, double> times_s;  // By number, from 0. Lost ones are absent.
    double step_s = 0;              // From one to the next; 0 if unknown.
    double first_heard_s = 0;       // Of number 0.
    double lead_s = 0;              // From the first key of all to number 0.
  };

  // The TR is 0 if it is unknown, and there is no `first_volume_s` before the run.
  void expect(double tr_s, int unsaved_count, std::optional<double> first_volume_s);
  void add(Trigger trigger);

  // In the order of their times, stray keys included.
  [[nodiscard]] const std::vector<Trigger>& keys() const { return keys_; }
  [[nodiscard]] const Fit& fit() const;

  // Lost ones included.
  [[nodiscard]] int count() const;
  // Whether every trigger is reported, give or take a few, and not only the first.
  [[nodiscard]] bool is_regular() const;
  // Even of one that was lost or is yet to come. There must be a trigger.
  [[nodiscard]] double time_of(int number) const;
  // Absent while it cannot be told when the first stored volume begins.
  [[nodiscard]] std::optional<pb::RunClock> run_clock() const;
  [[nodiscard]] bool is_before_first_volume(double heard_s) const;

 private:
  void refit() const;
  void extend(double time_s) const;
  [[nodiscard]] double usual_step_s(std::size_t near) const;
  [[nodiscard]] std::size_t best_aligned(std::size_t last_early) const;
  [[nodiscard]] std::size_t first_of_chain(std::size_t from) const;
  [[nodiscard]] bool could_be_first(const Trigger& trigger, int known_later_count) const;

  double tr_s_ = 0;
  int unsaved_count_ = 0;
  std::optional<double> first_volume_s_;
  std::vector<Trigger> keys_;
  // Made when asked for. Once the beginning is settled, each further key only extends it.
  mutable Fit fit_;
  mutable std::size_t fitted_count_ = 0;
  mutable bool is_settled_ = false;
};

}  // namespace boldloop
