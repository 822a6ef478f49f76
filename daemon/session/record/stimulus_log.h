#pragma once

#include <map>
#include <optional>

#include "design/events.h"
#include "proto/control.pb.h"

namespace boldloop {

// What the stimulus program said of one run. Times count from its first trigger.
class StimulusLog {
 public:
  static constexpr std::size_t kMaxMarkers = 10'000;

  // Whether a trigger, marker or display adds nothing to it.
  [[nodiscard]] bool has(const pb::ControlRequest& request) const;
  void add(const pb::ControlRequest& request);
  // Frees all that events() does not need.
  void keep_schedule(int unsaved_triggers);

  // Whether a trigger or marker is of the same run as those before it.
  [[nodiscard]] bool is_continued_by(const pb::ControlRequest& request) const;
  [[nodiscard]] const std::string& token() const { return token_; }
  [[nodiscard]] bool is_empty() const { return triggers_s_.empty() && markers_.empty(); }

  // The markers, from the first stored volume, which began at trigger `unsaved_triggers`.
  [[nodiscard]] Events events(int unsaved_triggers, double tr_s) const;

  // From the volume's trigger until its feedback was shown.
  [[nodiscard]] std::optional<double> display_ms(int volume, int unsaved_triggers,
                                                 double tr_s) const;

  [[nodiscard]] int trigger_count() const {
    return triggers_s_.empty() ? 0 : triggers_s_.rbegin()->first + 1;
  }
  [[nodiscard]] std::size_t marker_count() const { return markers_.size(); }
  [[nodiscard]] const std::map<int, double>& triggers_s() const { return triggers_s_; }
  [[nodiscard]] const std::map<int, double>& shown_s() const { return shown_s_; }

 private:
  [[nodiscard]] double trigger_s(int number, double tr_s) const;

  std::string token_;
  std::map<int, double> triggers_s_, shown_s_;
  std::map<std::pair<double, std::string>, double> markers_;  // Durations, by onset and name.
};

}  // namespace boldloop
