#pragma once

#include <set>

#include "session/live/pace.h"
#include "session/live/publisher.h"

namespace boldloop {

// Holds a run's triggers, markers, head and feedback against what they should be. It raises each
// kind of alarm at most once.
class RunWatch {
 public:
  RunWatch(Publisher& publisher, Clock::time_point now)
      : publisher_(&publisher), counts_agreed_(now) {}

  // After each volume, and at the run's end. `settings` are those that it is decoded with.
  void check(const RunHistory& run, const Settings& settings, const PaceWatch& pace,
             Clock::time_point now);
  // After a pause, triggers and volumes catch up at their own pace.
  void allow_catching_up(Clock::time_point now) { counts_agreed_ = now; }
  void raise(NoticeKind kind, const std::string& detail);

 private:
  [[nodiscard]] std::string doubt_about_count(const RunHistory& run, Clock::time_point now);

  Publisher* publisher_;
  Clock::time_point counts_agreed_;
  std::set<NoticeKind> raised_;
};

}  // namespace boldloop
