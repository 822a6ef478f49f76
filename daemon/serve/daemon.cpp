#include "serve/daemon.h"

#include <spdlog/spdlog.h>
#include "base/error.h"
#include "base/memory.h"
#include "console/access.h"
#include "console/console.h"
#include "plugins/registry/registry.h"
#include "plugins/transport/gate.h"
#include "plugins/transport/zmq_server.h"
#include "serve/control.h"
#include "session/live/session.h"

namespace boldloop {
namespace {

// A subscriber that was started first retries every 100 to 200 ms by ZeroMQ's default. Opening
// the source later than that lets it hear about the very first volume.
constexpr std::chrono::milliseconds kSubscriberHeadStart(300);

}  // namespace

struct Daemon::Parts {
  boost::asio::io_context loop;
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work{
      loop.get_executor()};
  boost::asio::signal_set signals{loop};
  Session session;
  std::string token = read_token(session.study().settings.session.console_token);
  std::unique_ptr<Source> source;
  std::unique_ptr<ZmqServer> control;
  std::unique_ptr<Console> console;

  explicit Parts(Study study)
      : session(std::move(study),
                {[this](std::function<void()> job) { boost::asio::post(loop, std::move(job)); }}) {}

  pb::ControlReply answer(const pb::ControlRequest& request, bool is_operator) {
    pb::ControlReply reply = session.answer(request, is_operator);
    if (reply.has_status() && source) reply.mutable_status()->set_source(source->url());
    return reply;
  }

  // What the operator has been told is done must survive a crash.
  void answer(const pb::ControlRequest& request, bool is_operator,
              std::function<void(const pb::ControlReply&)> tell) {
    auto told = [tell = std::move(tell), reply = answer(request, is_operator)] { tell(reply); };
    if (is_operator && action_of(request) != Action::kStatus) {
      session.when_recorded(std::move(told));
    } else {
      told();
    }
  }

  void answer(const ZmqServer::Request& bytes, ZmqServer& socket) {
    pb::ControlRequest request;
    if (!request.ParseFromString(bytes.frames.front().to_string())) request.Clear();
    if (!token.empty() && is_command(action_of(request)) &&
        !is_same_secret(request.secret(), token)) {
      pb::ControlReply refusal;
      refusal.set_error(
          "this session's commands need its token. Give ctl the --config, or --set "
          "session.console_token=FILE.");
      socket.reply(bytes.envelope, refusal.SerializeAsString());
      return;
    }
    answer(request, true, [&socket, envelope = bytes.envelope](const pb::ControlReply& reply) {
      socket.reply(envelope, reply.SerializeAsString());
    });
  }
};

Daemon::Daemon(Study study, const std::string& source_url,
               const std::vector<std::string>& sink_urls)
    : parts_(std::make_unique<Parts>(std::move(study))) {
  keep_freed_memory();
  Parts& parts = *parts_;
  Sinks sinks;
  for (const std::string& url : sink_urls)
    sinks.push_back(open_sink(
        url, {parts.loop, [&parts](const auto& request) { return parts.answer(request, false); }}));
  // A TCP client, too, is to be accepted before anything is published.
  parts.loop.run_for(kSubscriberHeadStart);
  parts.session.open_sinks(std::move(sinks));
  parts.source = open_source(source_url, {parts.loop, parts.session, parts.session.study().settings,
                                          parts.session.history().resume_from_unix_time_s()});
}

Daemon::~Daemon() = default;

std::string Daemon::open_control(const std::string& url) {
  if (!parse_address(url, "zmq").is_loopback() && !gate_keys())
    throw InputError(
        "{}: other machines could direct the session there, so it needs a key. Write one with "
        "boldloop keygen, and name it in network.key.",
        url);
  parts_->control = std::make_unique<ZmqServer>(
      zmq::socket_type::router, parse_address(url, "zmq"), kMaxControlBytes, parts_->loop,
      [this](const auto& request) { parts_->answer(request, *parts_->control); });
  return parts_->control->url();
}

std::string Daemon::open_console(const std::string& url) {
  Parts& parts = *parts_;
  const auto open = [&](const std::string& at) {
    parts.console = std::make_unique<Console>(
        at, parts.session.study(), parts.session.history(),
        [&parts](const auto& request, bool is_operator, const auto& tell) {
          post(parts.loop,
               [&parts, request, is_operator, tell] { parts.answer(request, is_operator, tell); });
        });
  };
  try {
    open(url.empty() ? std::string(kDefaultConsoleUrl) : url);
  } catch (const InputError&) {
    if (!url.empty()) throw;
    open("http://127.0.0.1:0");
  }
  parts.session.show_records_to([&parts](auto entry, auto voxels) {
    parts.console->take(std::move(entry), std::move(voxels));
  });
  return parts.console->url();
}

void Daemon::stop_on_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) parts_->signals.add(signal);
  parts_->signals.async_wait([this](auto error, int) {
    if (error) return;
    if (!parts_->session.has_unwritten()) {
      stop();
      return;
    }
    spdlog::error(
        "not stopping, since part of the session is not on disk yet. Free some space, wait for the "
        "notice that it is, and stop the daemon again. Until then, that gives the part up.");
    parts_->signals.async_wait([this](auto again, int) {
      if (!again) stop();
    });
  });
}

void Daemon::run() {
  Parts& parts = *parts_;
  parts.session.start();
  while (!parts.loop.stopped()) {
    if (const auto deadline = parts.session.deadline()) {
      parts.loop.run_one_until(*deadline);
    } else {
      parts.loop.run_one();
    }
    parts.session.pass_time();
  }
  parts.session.pause();
  if (parts.session.has_unwritten())
    throw std::runtime_error("stopped with part of the session not on disk");
}

void Daemon::stop() { parts_->loop.stop(); }

std::string Daemon::source_url() const { return parts_->source->url(); }

std::vector<std::string> Daemon::sink_urls() const {
  const pb::DaemonStatus status = parts_->session.status();
  return {status.sinks().begin(), status.sinks().end()};
}

}  // namespace boldloop
