#include "plugins/sinks/zmq/zmq_sink.h"

#include <spdlog/spdlog.h>

#include "base/json.h"
#include "plugins/transport/zmq_socket.h"
#include "proto/feedback.pb.h"

namespace boldloop {
namespace {

constexpr std::string_view kZmqJson = "zmq+json";
constexpr std::int64_t kMaxFeedbackBytes = 1 << 20;

class ZmqSink final : public Sink {
 public:
  explicit ZmqSink(const std::string& url)
      : is_json_(url.starts_with(kZmqJson)), zmq_(zmq::socket_type::xpub, kMaxFeedbackBytes) {
    // A subscriber loses messages only once it is a whole run of the longest kind behind.
    zmq_.socket.set(zmq::sockopt::sndhwm, kMaxRunVolumes);
    zmq_.socket.set(zmq::sockopt::xpub_verboser, 1);  // It reports every arrival and departure.
    zmq_.bind(parse_address(url, is_json_ ? kZmqJson : "zmq"));
  }

  void publish(const pb::Feedback& message) override {
    bytes_ = is_json_ ? body_to_json(message) : message.SerializeAsString();
    // Makes the socket notice new subscribers now; a send alone looks only once a millisecond.
    count_clients();
    zmq_.socket.send(zmq::buffer(bytes_), zmq::send_flags::dontwait);
  }

  std::optional<std::size_t> count_clients() override {
    for (zmq::message_t change;
         (zmq_.socket.get(zmq::sockopt::events) & ZMQ_POLLIN) != 0 && zmq_.socket.recv(change);) {
      const std::string_view bytes = change.to_string_view();
      if (bytes.starts_with('\1')) ++subscription_count_;
      if (bytes.starts_with('\0') && subscription_count_ > 0) --subscription_count_;
    }
    return subscription_count_;
  }

  [[nodiscard]] std::string url() const override { return zmq_.url(); }

 private:
  bool is_json_;
  ZmqSocket zmq_;
  std::string bytes_;
  std::size_t subscription_count_ = 0;
};

class ZmqSubscriber final : public Subscriber {
 public:
  explicit ZmqSubscriber(const std::string& url)
      : is_json_(url.starts_with(kZmqJson)), zmq_(zmq::socket_type::sub, kMaxFeedbackBytes) {
    zmq_.socket.set(zmq::sockopt::subscribe, "");
    zmq_.connect(parse_address(url, is_json_ ? kZmqJson : "zmq"));
  }

  bool receive(pb::Feedback& message, std::chrono::milliseconds timeout) override {
    zmq::message_t frame;
    if (!zmq_.receive(frame, timeout)) return false;
    if ((is_json_ ? parse_body(frame.to_string(), message)
                  : message.ParseFromString(frame.to_string())) &&
        message.body_case() != pb::Feedback::BODY_NOT_SET) {
      return true;
    }
    spdlog::warn(
        "skipped a message that this boldloop cannot read. Check the address and version.");
    return false;
  }

 private:
  bool is_json_;
  ZmqSocket zmq_;
};

}  // namespace

std::unique_ptr<Sink> open_zmq_sink(const std::string& url, const SinkContext& /*context*/) {
  return std::make_unique<ZmqSink>(url);
}

std::unique_ptr<Subscriber> open_zmq_subscriber(const std::string& url) {
  return std::make_unique<ZmqSubscriber>(url);
}

}  // namespace boldloop
