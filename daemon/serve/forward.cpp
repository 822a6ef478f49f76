#include "serve/forward.h"

#include <spdlog/spdlog.h>

#include <list>

#include "plugins/registry/registry.h"
#include "plugins/transport/address.h"
#include "plugins/transport/asio.h"

namespace boldloop {
namespace {

// Keeps each run's volumes until the daemon has them, however long it is away.
class Forwarder final : public SourceListener {
 public:
  Forwarder(std::string url, Settings settings)
      : url_(std::move(url)), settings_(std::move(settings)) {}

  void on_volume(Arrival arrival) override {
    // No protocol could pass the doubt on.
    if (!arrival.tr_problem.empty()) {
      spdlog::warn("volume {} of {} is not forwarded: {}", arrival.index, arrival.run_id,
                   arrival.tr_problem);
      return;
    }
    if (runs_.empty() || runs_.back().id != arrival.run_id) {
      spdlog::info("forwarding {}", arrival.run_id);
      const double tr_s = settings_.run.tr_s > 0 ? settings_.run.tr_s : arrival.tr_s;
      runs_.push_back(
          {arrival.run_id,
           open_sender(
               url_,
               {{"", {}, arrival.expected_count, tr_s}, kEndlessSeconds, {}, arrival.is_off_pace}),
           {}});
    }
    arrival.volume.grid = configured_grid(arrival.volume.grid, settings_);
    arrival.acknowledge("ok", "");
    runs_.back().waiting.push_back(std::move(arrival));
  }

  void on_run_end(const std::string& /*run_id*/, int /*volume_count*/) override {}
  void on_notice(NoticeKind kind, std::string_view detail) override {
    spdlog::warn("{}: {}", name_of(kind), detail);
  }

  // Never waits. Runs go one after another, as the daemon expects them.
  void send_what_fits() {
    if (runs_.empty()) return;
    Run& run = runs_.front();
    run.sender->wait_until({});
    for (; !run.waiting.empty() && run.sender->unacknowledged_count() < kWindow;
         run.waiting.pop_front()) {
      run.sender->send(run.waiting.front().index, run.waiting.front().volume);
    }
    if (runs_.size() > 1 && run.sender->unacknowledged_count() == 0) runs_.pop_front();
  }

 private:
  static constexpr double kEndlessSeconds = 1e9;
  static constexpr std::size_t kWindow = 16;

  struct Run {
    std::string id;
    std::unique_ptr<Sender> sender;
    std::list<Arrival> waiting;
  };

  std::string url_;
  Settings settings_;
  std::list<Run> runs_;
};

}  // namespace

void forward(const std::string& source_url, const std::string& daemon_url,
             const Settings& settings) {
  parse_address(daemon_url, "zmq");
  boost::asio::io_context loop;
  boost::asio::signal_set signals(loop, SIGINT, SIGTERM);
  signals.async_wait([&](auto, int) { loop.stop(); });
  Forwarder forwarder(daemon_url, settings);
  const auto source = open_source(source_url, {loop, forwarder, settings});
  spdlog::info("ready: volumes from {} go to {}", source->url(), daemon_url);
  while (!loop.stopped()) {
    loop.run_one_for(std::chrono::milliseconds(10));
    forwarder.send_what_fits();
  }
}

}  // namespace boldloop
