#pragma once

#include <map>

#include "proto/console.pb.h"
#include "session/record/history.h"

namespace boldloop {

// The console's own copy of the session, kept from the same records, so that it shares no lock
// with the daemon. What it gives out is blinded.
class Watch {
 public:
  explicit Watch(History history);

  void take(const std::shared_ptr<const Entry>& entry);

  [[nodiscard]] const History& history() const { return history_; }
  // Those of the latest run. The model may be null.
  [[nodiscard]] const std::shared_ptr<const Model>& model() const { return model_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }

  [[nodiscard]] const Events& events() const;

  [[nodiscard]] pb::RunView run_view(bool is_whole) const;
  [[nodiscard]] pb::Prediction for_operator(pb::Prediction prediction) const;

  // The latest of these statuses, if it came after that time and after the last command.
  [[nodiscard]] const pb::Notice* notice_since(
      double unix_time_s, std::initializer_list<std::string_view> statuses) const;

  // The latest, last.
  std::deque<pb::TimedNotice> notices;
  std::deque<std::shared_ptr<const Entry>> recent_volumes;  // Of the latest run.
  std::map<std::string, std::vector<double>> latencies_ms;  // Likewise, by stage.
  double last_volume_unix_time_s = 0;                       // Likewise; 0 for none.
  bool is_disk_full = false;
  std::string training_failure;  // Until there is a new model.

  // Since the daemon started.
  struct Totals {
    std::map<std::string, long> volumes, notices;  // By status.
    std::map<std::string, double> latency_ms;      // By stage.
    long timed_count = 0, deadlines_missed = 0;
  } totals;

 private:
  void follow_run();
  void follow_clock(double jump_s);
  void note_volume(const std::shared_ptr<const Entry>& entry);

  History history_;
  std::shared_ptr<const Model> model_;
  unsigned model_number_ = 0;
  Settings settings_;
  mutable std::optional<Events> events_;  // Made when asked for, since markers can come in floods.
  double last_command_unix_time_s_ = 0;
};

void add_events(const Events& events, pb::RunView& view);

}  // namespace boldloop
