#include "serve/rehearsal.h"

#include <future>
#include <thread>

#include "plugins/registry/registry.h"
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

pb::RunSummary rehearse(const Model& model, const Settings& settings,
                        const std::optional<Events>& events, RunReader& run, double speed,
                        const std::function<void(const pb::Prediction&)>& on_prediction) {
  using std::chrono_literals::operator""ms;
  using std::chrono_literals::operator""s;
  const std::string any_port = "zmq://127.0.0.1:0";
  LoadedRun loaded(run);
  Daemon daemon(Decoder(model, settings, events), settings, any_port, {any_port});
  const std::string source_url = daemon.source_url();
  const auto subscriber = open_subscriber(daemon.sink_urls().front());

  auto serving = std::async(std::launch::async, [&] { daemon.run(); });
  const auto stop = [](Daemon* running) { running->stop(); };
  const std::unique_ptr<Daemon, decltype(stop)> stopper(&daemon);
  auto scanning = std::async(std::launch::async, [&] {
    std::this_thread::sleep_for(200ms);  // For the subscription to reach the daemon.
    replay(loaded, source_url, {speed});
  });

  for (pb::Feedback message; true;) {
    if (!subscriber->receive(message, 1s)) {
      if (serving.wait_for(0s) == std::future_status::ready)
        serving.get();  // It can only have thrown.
      if (scanning.wait_for(0s) != std::future_status::ready) continue;
      scanning.get();
      throw std::runtime_error("the daemon took the run but published no summary");
    }
    if (message.has_prediction()) on_prediction(message.prediction());
    if (message.has_summary()) {
      scanning.get();
      return message.summary();
    }
  }
}

}  // namespace boldloop
