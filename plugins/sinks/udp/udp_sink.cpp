#include "plugins/sinks/udp/udp_sink.h"

#include <poll.h>

#include "base/json.h"
#include "plugins/transport/udp_sender.h"

namespace boldloop {
namespace {

class UdpSink final : public Sink {
 public:
  UdpSink(const Address& address, const SinkContext& context)
      : url_(address.url()), sender_(address, context.loop) {}

  void publish(const pb::Feedback& message) override { sender_.send(body_to_json(message) + "\n"); }
  [[nodiscard]] std::string url() const override { return url_; }

 private:
  std::string url_;
  UdpSender sender_;
};

class UdpSubscriber final : public Subscriber {
 public:
  explicit UdpSubscriber(const Address& address) {
    boost::system::error_code error;
    if (socket_.bind({resolve(address, loop_), static_cast<std::uint16_t>(address.port)}, error))
      refuse_to_listen(address, error.message());
  }

  bool receive(pb::Feedback& message, std::chrono::milliseconds timeout) override {
    pollfd wanted{socket_.native_handle(), POLLIN, 0};
    if (poll(&wanted, 1, static_cast<int>(timeout.count())) != 1) return false;
    std::string line(1 << 16, '\0');
    line.resize(socket_.receive(boost::asio::buffer(line)));
    return parse_body(line, message);
  }

 private:
  boost::asio::io_context loop_;
  boost::asio::ip::udp::socket socket_{loop_, boost::asio::ip::udp::v4()};
};

}  // namespace

std::unique_ptr<Sink> open_udp_sink(const std::string& url, const SinkContext& context) {
  return std::make_unique<UdpSink>(parse_address(url, "udp"), context);
}

std::unique_ptr<Subscriber> open_udp_subscriber(const std::string& url) {
  return std::make_unique<UdpSubscriber>(parse_address(url, "udp"));
}

}  // namespace boldloop
