// The session's vocabulary. Messages and the journal spell these as text, and the code does not.
#pragma once

#include <cstdint>
#include <string>

#include "preprocess/status.h"
#include "proto/journal.pb.h"

namespace boldloop {

enum class Action : std::uint8_t {
  // Questions.
  kStatus,
  kResult,
  // From the stimulus program.
  kTrigger,
  kMarker,
  kShown,
  // The operator's commands.
  kStart,
  kStop,
  kRedo,
  kExclude,
  kInclude,
  kRetrain,
  kLoad,
  kAccept,
  kTarget,
  kUnblind,
  // The daemon's own last word.
  kShutdown,
  kUnknown,
};

enum class RunType : std::uint8_t { kTraining, kFeedback, kTransfer, kUnplanned };

enum class Outcome : std::uint8_t { kComplete, kExcluded, kRunning, kAborted };

// docs/daemon.md says what each means.
enum class NoticeKind : std::uint8_t {
  kStalled,
  kIgnored,
  kBadSeries,
  kBadMessage,
  kLate,
  kMismatch,
  kPace,
  kOtherHead,
  kAborted,
  kRecovered,
  kUnplanned,
  kNoSchedule,
  kNoModel,
  kNoFeedback,
  kBaseline,
  kBadPlan,
  kTrainingFailed,
  kCorrected,
  kTriggers,
  kNoMarkers,
  kDiskFull,
  kRecording,
  kDamaged,
  kScript,
  kUnknown,
};

std::string name_of(Action action);
std::string name_of(RunType type);
std::string name_of(Outcome outcome);
std::string name_of(NoticeKind kind);
std::string name_of(pb::Arm arm);

// Text that is no name gives the last value of each.
Action action_of(const pb::ControlRequest& request);
RunType run_type_named(std::string_view name);
Outcome outcome_of(const pb::RunSummary& summary);
NoticeKind kind_of(const pb::Notice& notice);
Status status_of(const pb::Prediction& prediction);

// Refuses a name that is no arm's.
pb::Arm arm_named(const std::string& name);

inline bool is_from_stimulus(Action action) {
  return action >= Action::kTrigger && action <= Action::kShown;
}
inline bool is_command(Action action) {
  return action >= Action::kStart && action <= Action::kUnblind;
}

// Whether it is more than a reference.
inline bool is_trained(const pb::ModelNews& news) {
  return news.has_accuracy() || news.has_correlation();
}
// As "accuracy 0.51".
std::string describe_score(const pb::ModelNews& news);

pb::ControlRequest request_to(Action action);

}  // namespace boldloop
