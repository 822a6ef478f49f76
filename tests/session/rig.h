#pragma once

#include <condition_variable>

#include "session/live/session.h"
#include "tests/support.h"

namespace boldloop {

// A disk in memory. What has not been synced is lost when a sync fails, as on Linux.
struct FakeDisk {
  std::mutex mutex;
  std::string bytes;
  std::size_t synced_size = 0;
  bool fails_to_sync = false;
  std::int64_t bad_byte = -1;  // Reading it is an error.

  DiskOpener opener();
  Entries entries();
};

// A live session with a clock and a disk of its own, its scanner, and a listener at its sink.
class Rig {
 public:
  static constexpr double kTrSeconds = Simulation::kTrSeconds;
  static constexpr int kRunVolumes = Simulation::kVolumeCount;

  explicit Rig(const std::string& config) { start(config); }
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() { crash(); }

  // With the last config, if none is given.
  void start(const std::string& config = "");
  void fail_to_start();
  void stop();
  void crash();

  void wait(double seconds);
  // Until training is over, and all is on disk. No time passes.
  void settle();
  // For a notice that another thread brings.
  void await(NoticeKind kind);

  // Volumes of one of the small simulation's runs, a TR apart. Volume 0 begins a new series.
  void scan(int run, int end = kRunVolumes, int first = 0);
  void scan_whole(int run);
  [[nodiscard]] Arrival arrival(int run, int index);
  // A series of three volumes, with a TR of its own.
  void scan_field_map(double tr_s = 8);

  pb::ControlReply ask(const pb::ControlRequest& request);
  pb::ControlReply ctl(Action action, unsigned run = 0, const std::string& name = "");

  [[nodiscard]] Session& session() { return *session_; }
  [[nodiscard]] const History& history() const { return session_->history(); }
  [[nodiscard]] pb::DaemonStatus status() const { return session_->status(); }
  [[nodiscard]] double now_s() const { return to_ms(now_.time_since_epoch()) / 1000; }
  [[nodiscard]] std::vector<pb::Prediction> predictions(unsigned run) const;
  [[nodiscard]] int feedback_count(unsigned run) const;
  [[nodiscard]] std::vector<std::string> notices(NoticeKind kind) const;
  // As a reader of the journal finds it.
  [[nodiscard]] History recorded();
  // Volumes that a replay of the journal answers otherwise.
  [[nodiscard]] int differing_count();

  FakeDisk disk;
  std::vector<pb::Feedback> heard;

 private:
  void open(const std::string& config);
  void run_jobs(bool waits);

  std::string config_;
  Clock::time_point now_{std::chrono::hours(1)};
  int series_count_ = 0;
  std::mutex mutex_;
  std::condition_variable has_job_;
  std::vector<std::function<void()>> jobs_;
  std::unique_ptr<Session> session_;
};

// Pieces of configs. `types` has a letter for each run: t(raining), f(eedback) or x (transfer).
std::string toml_path(const Path& path);
Path events_file(int run);
std::string plan_of(std::string_view types);
std::string with_model(const Model& model = small_model());
std::string with_region(std::string_view side = "left");

}  // namespace boldloop
