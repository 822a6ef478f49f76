#pragma once

#include <map>
#include <optional>

#include "design/events.h"
#include "session/words.h"

namespace boldloop {

// One place in the plan, with the session's defaults filled in.
struct RunPlan {
  RunType type = RunType::kUnplanned;
  int place = 0;  // From 1; 0 if there is no plan, or past its end.
  bool follows_markers = false;
  Path events;  // Empty for the session's own.
  int volumes = 0;
  std::string target;
};

// The runs that the config asks for, and their events. Without a list, each is a feedback run.
class SessionPlan {
 public:
  SessionPlan() = default;
  // Reads every file of events. The TR is 0 if it is unknown.
  SessionPlan(Settings settings, double tr_s);
  // Every run has these events.
  SessionPlan(Settings settings, double tr_s, std::optional<Events> events);

  [[nodiscard]] int size() const { return static_cast<int>(settings_.session.runs.size()); }
  [[nodiscard]] RunPlan at(int place) const;
  // Without a list, one that stands for all.
  [[nodiscard]] std::vector<RunPlan> runs() const;

  [[nodiscard]] bool has_file(const RunPlan& run) const;
  [[nodiscard]] std::vector<std::string> sources_of(const RunPlan& run) const;
  // Absent without a file. It may throw, since another TR or names for rest need the file again.
  [[nodiscard]] std::optional<Events> events_for(const RunPlan& run, double tr_s,
                                                 const std::vector<std::string>& rest_names) const;
  // Likewise, but as the file is now, unless it can no longer be read.
  [[nodiscard]] std::optional<Events> present_events(
      const RunPlan& run, double tr_s, const std::vector<std::string>& rest_names) const;
  // Without reading a file. While the TR is unknown, it is 0, and times in volumes stand as
  // seconds.
  [[nodiscard]] Events known_events(const RunPlan& run) const;
  [[nodiscard]] double known_tr_s() const { return tr_s_; }

 private:
  [[nodiscard]] Events read(const RunPlan& run, double tr_s,
                            const std::vector<std::string>& rest_names) const;

  Settings settings_;
  double tr_s_ = 0;
  bool can_read_again_ = true;
  std::map<Path, Events> events_;  // The session's own under the empty path.
};

}  // namespace boldloop
