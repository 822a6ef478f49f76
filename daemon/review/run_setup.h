#pragma once

#include "session/feedback/kind.h"
#include "session/record/history.h"

namespace boldloop {

inline constexpr std::string_view kOwnClass = "each block's own class";

// How one recorded run was set up. Any of this may differ from one run or day to the next.
struct RunSetup {
  const History* day;
  const RunHistory* run;
  std::shared_ptr<const Model> model;  // Null if it had none.
  Settings settings;
  Blind blind;
  std::string arm;
  // What the participant was to change, in words: a class, or regions. Empty if nothing.
  std::string target;
  bool was_unblinded;  // Before its last volume.

  [[nodiscard]] const FeedbackKind& kind() const { return feedback_kind(settings); }
  // Whether the participant was asked to regulate, and their signal was measured.
  [[nodiscard]] bool is_scored() const;
  // Whether the feedback rose as the signal fell.
  [[nodiscard]] bool trains_decrease() const;
  // Whether the two runs' scores mean the same, so that a change between them can be learning.
  [[nodiscard]] bool is_like(const RunSetup& other) const;
};

// Of every run, in order. If one of the days is blinded, all are.
std::vector<RunSetup> setups_of(const std::vector<History>& days);

}  // namespace boldloop
