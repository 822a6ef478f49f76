#include "plugins/sinks/opennft/opennft_sink.h"

#include <utility>

#include "base/bytes.h"
#include "plugins/transport/udp_sender.h"

namespace boldloop {
namespace {

class OpennftSink final : public Sink {
 public:
  OpennftSink(const Address& address, const SinkContext& context)
      : url_(address.url()), sender_(address, context.loop) {}

  void publish(const pb::Feedback& message) override {
    if (message.has_summary() && std::exchange(is_open_, false)) sender_.send("#");
    if (!message.has_prediction() || message.prediction().run_type() != "feedback") return;
    if (!std::exchange(is_open_, true)) sender_.send("#");
    if (!message.prediction().has_feedback()) return;
    sender_.send(unlike_a_mark(static_cast<float>(unix_time_s())));
    sender_.send(unlike_a_mark(static_cast<float>(message.prediction().feedback())));
  }
  [[nodiscard]] std::string url() const override { return url_; }

 private:
  // Readers look at the first byte alone, and that is the float's least.
  static std::string unlike_a_mark(float value) {
    std::string bytes = to_bytes(false, value);
    if (bytes[0] == '#') ++bytes[0];
    return bytes;
  }

  std::string url_;
  UdpSender sender_;
  bool is_open_ = false;
};

}  // namespace

std::unique_ptr<Sink> open_opennft_sink(const std::string& url, const SinkContext& context) {
  return std::make_unique<OpennftSink>(parse_address(url, "opennft"), context);
}

}  // namespace boldloop
