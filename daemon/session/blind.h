#pragma once

#include <optional>
#include <string>

#include "proto/journal.pb.h"

namespace boldloop {

// All that a blinded session withholds. Every result passes through here on its way out, be it to a
// sink, ctl, the console, a report or an export.
class Blind {
 public:
  explicit Blind(bool is_on) : is_on_(is_on) {}

  // Without whatever could be held against the feedback.
  [[nodiscard]] pb::Prediction for_display(pb::Prediction prediction) const;
  // The operator may know the donor's figures, and so must not see the feedback either.
  [[nodiscard]] pb::Prediction for_operator(pb::Prediction prediction) const;
  [[nodiscard]] pb::RunSummary for_anyone(pb::RunSummary summary) const;
  [[nodiscard]] std::string arm_name(pb::Arm arm) const;
  // One that shaping has carried over from an earlier day tells of that day's feedback.
  [[nodiscard]] std::optional<double> first_threshold(const pb::Opening& opening) const;

 private:
  bool is_on_;
};

void clear_feedback(pb::Prediction& prediction);

}  // namespace boldloop
