#pragma once

#include <set>

#include "session/record/history.h"

namespace boldloop {

// Which arm of a trial the participant is in, and the donor's signals if they may be needed.
class ArmAssignment {
 public:
  ArmAssignment() = default;
  // `opening` comes with what the day before has left, and gets the arm, blinding and donors.
  ArmAssignment(const Settings& settings, pb::Opening& opening);

  // In a blinded trial, the config must serve every arm, or its faults would tell which it is.
  [[nodiscard]] bool must_serve(pb::Arm arm) const { return possible_arms_.contains(arm); }
  [[nodiscard]] bool has_donor() const { return !donor_signals_.empty(); }
  // What the donor's signal was in the same feedback run, counted from 0.
  [[nodiscard]] std::vector<double> donor_signal(std::size_t feedback_run) const;

 private:
  void choose_arm(const Settings& settings, pb::Opening& opening);
  void read_donor(const Settings& settings, pb::Opening& opening);

  std::set<pb::Arm> possible_arms_;
  std::vector<std::vector<double>> donor_signals_;
};

}  // namespace boldloop
