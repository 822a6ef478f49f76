#include "serve/daemon.h"

#include <thread>

#include "base/memory.h"
#include "plugins/registry/registry.h"
#include "plugins/transport/zmq_server.h"
#include "serve/control.h"
#include "session/session.h"

namespace boldloop {
namespace {

// A subscriber that was started first retries every 100 to 200 ms by ZeroMQ's default. Opening
// the source later than that lets it hear about the very first volume.
constexpr std::chrono::milliseconds kSubscriberHeadStart(300);

Session::Sinks open_sinks(const std::vector<std::string>& urls) {
  Session::Sinks sinks;
  for (const std::string& url : urls) sinks.push_back(open_sink(url));
  std::this_thread::sleep_for(kSubscriberHeadStart);
  return sinks;
}

}  // namespace

struct Daemon::Parts {
  boost::asio::io_context loop;
  boost::asio::signal_set signals{loop};
  Session session;
  std::unique_ptr<Source> source;
  std::optional<ZmqServer> control;

  Parts(Decoder decoder, const Settings& settings, const std::vector<std::string>& sink_urls)
      : session(std::move(decoder), settings, open_sinks(sink_urls)) {}

  [[nodiscard]] pb::DaemonStatus status() const {
    pb::DaemonStatus status;
    status.set_state(session.is_running() ? "running" : "waiting");
    for (const std::string& name : session.decoder().model().classes) status.add_classes(name);
    status.set_baseline(std::string(name_of(session.decoder().baseline())));
    status.set_source(source->url());
    for (const auto& sink : session.sinks()) status.add_sinks(sink->url());
    *status.mutable_run() = session.summary();
    status.set_notices(session.notice_count());
    return status;
  }

  [[nodiscard]] pb::ControlReply answer(const std::string& bytes) const {
    pb::ControlRequest request;
    pb::ControlReply reply;
    if (request.ParseFromString(bytes) && request.action() == "status") {
      *reply.mutable_status() = status();
    } else {
      reply.set_error("the daemon does not know that action. It knows: status.");
    }
    return reply;
  }
};

Daemon::Daemon(Decoder decoder, const Settings& settings, const std::string& source_url,
               const std::vector<std::string>& sink_urls)
    : parts_(std::make_unique<Parts>(std::move(decoder), settings, sink_urls)) {
  keep_freed_memory();
  parts_->source = open_source(source_url, {parts_->loop, parts_->session, settings});
}

Daemon::~Daemon() = default;

void Daemon::open_control(const std::string& url) {
  parts_->control.emplace(
      zmq::socket_type::router, parse_address(url, "zmq"), kMaxControlBytes, parts_->loop,
      [this](const auto& request) {
        parts_->control->reply(
            request.envelope,
            parts_->answer(request.frames.front().to_string()).SerializeAsString());
      });
}

void Daemon::stop_on_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) parts_->signals.add(signal);
  parts_->signals.async_wait([this](auto error, int) {
    if (!error) stop();
  });
}

void Daemon::run() {
  Parts& parts = *parts_;
  while (!parts.loop.stopped()) {
    if (const auto deadline = parts.session.deadline()) {
      parts.loop.run_one_until(*deadline);
    } else {
      parts.loop.run_one();
    }
    parts.session.pass_time(Clock::now());
  }
  parts.session.end_run();
}

void Daemon::stop() { parts_->loop.stop(); }

std::string Daemon::source_url() const { return parts_->source->url(); }

std::vector<std::string> Daemon::sink_urls() const {
  const pb::DaemonStatus status = parts_->status();
  return {status.sinks().begin(), status.sinks().end()};
}

}  // namespace boldloop
