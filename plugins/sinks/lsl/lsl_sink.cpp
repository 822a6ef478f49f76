#include "plugins/sinks/lsl/lsl_sink.h"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/wait.h>

#include <regex>

#include "base/bytes.h"
#include "base/child_process.h"
#include "base/json.h"
#include "base/text.h"
#include "plugins/transport/asio.h"

namespace boldloop {
namespace {

class LslSink final : public Sink {
 public:
  LslSink(std::string url, SinkContext context)
      : url_(std::move(url)), context_(std::move(context)) {
    // No quotes, since a name goes into LSL's queries.
    static const std::regex form(
        R"(lsl://([\w.-]{1,100})(?:\?(?:(?:markers=([^&']{1,100})|)"
        R"(trigger=([^&]{1,100})|scope=(loopback|network))(?:&|$)){1,3})?)");
    std::smatch parts;
    if (!std::regex_match(url_, parts, form))
      throw InputError(
          "{}: is not an LSL address. Write lsl://NAME, or lsl://NAME?markers=STREAM&trigger=WORD"
          "&scope=network with any of the three.",
          url_);
    const Path bridge = helper_program(kBridge);
    if (!exists(bridge))
      throw InputError(
          "{}: this boldloop has no LSL, since {} is missing. Build it with liblsl, as docs/lsl.md "
          "says, or use a tcp:// sink.",
          url_, bridge.string());
    arguments_ = {parts[1], parts[2], parts[4]};
    if (parts[3].matched) trigger_word_ = parts[3];
    if (parts[4] == "network")
      spdlog::warn("{}: any machine may read it or send markers, whatever network.allow lists.",
                   url_);
    start_bridge();
    // It speaks once its streams are open.
    pollfd news{socket_.native_handle(), POLLIN, 0};
    if (poll(&news, 1, kStartTimeoutMs) == 1 && news.revents == POLLIN) return;
    stop_bridge();
    throw InputError("{}: {} did not start. Put right what it printed, or build it again.", url_,
                     bridge.string());
  }
  ~LslSink() override { stop_bridge(); }

  // The socket is the queue. It holds over a hundred messages, and then drops the newest.
  void publish(const pb::Feedback& message) override {
    message.SerializeToString(&outgoing_);
    if (send(socket_.native_handle(), outgoing_.data(), outgoing_.size(),
             MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
        std::has_single_bit(++dropped_count_))
      spdlog::warn("{}: {} messages dropped, since {} is not reading. Check the machine's load.",
                   url_, dropped_count_, kBridge);
  }
  [[nodiscard]] std::string url() const override { return url_; }

 private:
  static constexpr std::string_view kBridge = "boldloop-lsl";
  static constexpr int kStartTimeoutMs = 10'000;
  static constexpr double kRunGapSeconds = 10;

  void start_bridge() {
    std::array ends{-1, -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0) {
      try {
        child_ =
            spawn(helper_program(kBridge), arguments_, {ends[1], STDOUT_FILENO, STDERR_FILENO});
      } catch (const std::exception& error) {
        spdlog::warn("{}: {}", url_, error.what());  // Its closed socket brings another try.
      }
      close(ends[1]);
      socket_.assign(ends[0]);
    }
    // So that the probabilities' stream exists before the first volume.
    pb::Feedback message;
    *message.mutable_model() = context_.ask(request_to(Action::kStatus)).status().model();
    if (message.model().classes_size() > 0) publish(message);
    read_next();
  }

  void stop_bridge() {
    boost::system::error_code ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value,cert-err33-c)
    if (child_ > 0 && kill(child_, SIGKILL) == 0) waitpid(std::exchange(child_, 0), nullptr, 0);
  }

  void read_next() {
    socket_.async_read_some(boost::asio::buffer(incoming_), [this](auto error, std::size_t size) {
      if (error == boost::asio::error::operation_aborted) return;
      if (!error) {
        take(ByteReader(std::string_view(incoming_.data(), size)));
        read_next();
        return;
      }
      spdlog::warn("{}: {} ended, and is started again.", url_, kBridge);
      stop_bridge();
      restart_.expires_after(std::chrono::seconds(1));
      restart_.async_wait([this](auto cancelled) {
        if (!cancelled) start_bridge();
      });
    });
  }

  // A sample's time stamp and text, or 0 and a line for the log.
  void take(ByteReader packet) {
    try {
      const auto stamp_s = packet.read<double>();
      const std::string text = trim(packet.take(packet.remaining()));
      if (stamp_s == 0) {
        spdlog::log(text.starts_with("lost") ? spdlog::level::warn : spdlog::level::info, "{}: {}",
                    url_, text);
      } else if (text == "begin_run") {
        token_.clear();
      } else if (const auto reply = context_.ask(request_for(text, stamp_s)); reply.has_error()) {
        throw InputError("{}", reply.error());
      }
    } catch (const InputError& error) {
      spdlog::warn("{}: a marker is ignored: {}", url_, error.what());
    }
  }

  // Only differences between one stream's stamps are used, so no clocks need to be synchronised.
  pb::ControlRequest request_for(const std::string& text, double stamp_s) {
    pb::ControlRequest request;
    if (!std::isfinite(stamp_s)) throw InputError("its time stamp is no number. Check the sender.");
    if (text == trigger_word_) {
      if (token_.empty() || std::abs(stamp_s - last_trigger_s_) > kRunGapSeconds) {
        token_ = random_id();
        first_trigger_s_ = stamp_s;
        trigger_count_ = 0;
      }
      last_trigger_s_ = stamp_s;
      request.set_action(name_of(Action::kTrigger));
      request.set_volume(trigger_count_++);
    } else if (token_.empty()) {
      throw InputError("it came before the run's first trigger. Send \"{}\" first.", trigger_word_);
    } else if (text.starts_with('{')) {
      parse_json(text, request);
      if (action_of(request) != Action::kMarker && action_of(request) != Action::kShown)
        throw InputError("its action is neither marker nor shown. Give one of them.");
    } else {
      request.set_action(name_of(Action::kMarker));
      request.set_name(text);
    }
    request.set_time_s(stamp_s - first_trigger_s_);
    request.set_token(token_);
    return request;
  }

  std::string url_, trigger_word_ = "trigger", token_, outgoing_;
  SinkContext context_;
  std::vector<std::string> arguments_;
  pid_t child_ = 0;
  boost::asio::posix::stream_descriptor socket_{context_.loop};
  boost::asio::steady_timer restart_{context_.loop};
  std::array<char, 4096> incoming_{};
  double first_trigger_s_ = 0, last_trigger_s_ = 0;
  unsigned trigger_count_ = 0, dropped_count_ = 0;
};

}  // namespace

std::unique_ptr<Sink> open_lsl_sink(const std::string& url, const SinkContext& context) {
  return std::make_unique<LslSink>(url, context);
}

}  // namespace boldloop
