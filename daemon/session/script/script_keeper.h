#pragma once

#include <condition_variable>
#include <deque>
#include <set>
#include <thread>

#include "session/responder.h"
#include "session/script/script_process.h"

namespace boldloop {

// Keeps a script's process, so that nothing which it does can hold up the daemon. While it answers
// in time, the caller's thread talks to it directly. All else is done in order on a thread here.
class ScriptKeeper {
 public:
  // Called on that thread, with words for the operator. After `is_lost`, only restart() helps.
  using OnTrouble = std::function<void(const std::string& trouble, bool is_lost)>;
  // False once the process is gone.
  using Tell = std::function<bool(int run, ScriptMessage)>;

  ScriptKeeper(std::string script_name, OnTrouble on_trouble);

  // Gives up whatever it was doing. A new process is first told all that `replay` tells.
  void restart(ScriptFile file, std::function<void(const Tell&)> replay);
  void tell(int run, ScriptMessage message);
  void rouse() const;
  // Within `patience`. Later, a hang is given `tr_s` twice over, and then the process is ended.
  ScriptAnswer ask(int run, ScriptMessage message, Clock::duration patience, double tr_s);

  [[nodiscard]] bool is_busy() const;
  void wait_until_idle();

 private:
  using Job = std::function<void()>;
  struct Step {
    int run, volume;  // Or one of these:
    static constexpr int kStart = -3, kBegin = -2, kEnd = -1;
    auto operator<=>(const Step&) const = default;
  };

  void add(Job job);
  void work(const std::stop_token& stop);
  [[nodiscard]] bool is_outdated() const { return process_generation_ != generation_; }
  bool converse(int run, ScriptMessage message);
  // Gives the signal, if there is one.
  std::optional<double> see_through(Step step, Clock::duration patience);
  void lose(Step step, const std::string& how);
  [[nodiscard]] std::string subject_of(Step step) const;

  std::string name_;
  OnTrouble on_trouble_;
  // These belong to the thread while it has jobs, and otherwise to the caller.
  std::unique_ptr<ScriptProcess> process_;
  std::set<Step> poisoned_;  // They made it hang or crash, so it is spared them the next time.
  int process_generation_ = 0;
  bool has_failed_to_start_ = false;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Job> jobs_;  // The first is being done.
  Clock::time_point busy_since_;
  std::atomic<int> generation_ = 0;  // Each restart() makes all earlier work useless.
  std::atomic<Clock::time_point> wanted_since_ = Clock::time_point::max();  // By a volume.
  std::jthread thread_;
};

}  // namespace boldloop
