#include "serve/rehearsal.h"

#include <future>
#include <thread>

#include "base/text.h"
#include "plugins/registry/registry.h"
#include "serve/control.h"
#include "serve/daemon.h"
#include "serve/replay.h"

namespace boldloop {
namespace {

// Reads a run ahead, so that making or inflating volumes does not compete with the daemon.
class LoadedRun final : public RunReader {
 public:
  explicit LoadedRun(RunReader& run) {
    info = run.info;
    for (int i = 0; i < info.volume_count; ++i) volumes_.push_back(run.next());
  }

  const PackedVolume& next() override { return volumes_.at(next_++); }

 private:
  std::vector<PackedVolume> volumes_;
  std::size_t next_ = 0;
};

}  // namespace

void Rehearsal::run(Study study) const {
  using std::chrono_literals::operator""ms;
  using std::chrono_literals::operator""s;

  const std::string wanted_console = study.settings.session.console;
  Daemon daemon(std::move(study), source_url, {sink_url});
  if (fold_case(wanted_console) != "off") on_ready(daemon.open_console(wanted_console));
  const std::string bound_url = daemon.source_url();
  const std::string control_url = daemon.open_control(std::string(kAnyPort));
  const auto subscriber = open_subscriber(daemon.sink_urls().front());

  auto serving = std::async(std::launch::async, [&] { daemon.run(); });
  const auto stop = [](Daemon* running) { running->stop(); };
  const std::unique_ptr<Daemon, decltype(stop)> stopper(&daemon);
  const std::shared_future<void> scanning = std::async(std::launch::async, [&] {
    std::this_thread::sleep_for(200ms);  // For the subscription to reach the daemon.
    const pb::ControlRequest status = request_to(Action::kStatus);
    for (const auto& [open, speed] : scans) {
      LoadedRun loaded(*open());
      while (ask_daemon(control_url, status).status().state() != "waiting")
        std::this_thread::sleep_for(50ms);
      replay(loaded, bound_url, {.speed = speed, .on_send = on_send});
    }
  });

  // Most protocols end a run by 2.5 TRs of silence.
  constexpr auto kLongestSilence = 80s;
  auto heard = Clock::now();
  pb::Feedback message;
  for (std::size_t summary_count = 0; summary_count < scans.size();) {
    if (subscriber->receive(message, 1s)) {
      heard = Clock::now();
      on_message(message);
      summary_count += message.has_summary() ? 1 : 0;
    } else if (serving.wait_for(0s) == std::future_status::ready) {
      serving.get();  // It can only have thrown.
    } else if (scanning.wait_for(0s) == std::future_status::ready) {
      scanning.get();  // It may have thrown.
      if (Clock::now() > heard + kLongestSilence)
        throw std::runtime_error("the daemon took the run but published no summary");
    }
  }
  scanning.get();
}

}  // namespace boldloop
