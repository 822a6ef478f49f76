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

  std::deque<std::shared_ptr<const Entry>> recent_volumes;  // Of the latest run.
  std::shared_ptr<const Entry> last_feedback;               // Likewise; null for none.
  std::map<std::string, std::vector<double>> latencies_ms;  // Likewise, by stage.
  double last_volume_unix_time_s = 0;                       // Likewise; 0 for none.

  // Since the daemon started.
  struct Totals {
    std::map<std::string, long> volumes, notices;  // By status.
    std::map<std::string, double> latency_ms;      // By stage.
    long timed_count = 0, deadlines_missed = 0;
  } totals;

 private:
  void follow_run();
  void note_volume(const std::shared_ptr<const Entry>& entry);

  History history_;
  std::shared_ptr<const Model> model_;
  unsigned model_number_ = 0;
  Settings settings_;
  mutable std::optional<Events> events_;  // Made when asked for, as markers can come in floods.
};

}  // namespace boldloop
