#include "plugins/sinks/tcp/tcp_sink.h"

#include <spdlog/spdlog.h>

#include <boost/asio/read_until.hpp>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "plugins/transport/tcp_server.h"
#include "plugins/transport/udp_sender.h"

namespace boldloop {
namespace {

constexpr std::size_t kMaxRequestLineBytes = 4096, kMaxMessageLineBytes = 1 << 20;

class RequestLines final : public StreamParser {
 public:
  explicit RequestLines(const SinkContext& context) : context_(&context) {}

  std::size_t take(std::string_view bytes, std::string& reply) override {
    const std::size_t end = bytes.find('\n');
    if (std::min(end, bytes.size()) > kMaxRequestLineBytes)
      throw InputError("a line passes the limit of {} bytes. Send one request on each.",
                       kMaxRequestLineBytes);
    if (end == std::string_view::npos) return 0;
    const std::string line = trim(bytes.substr(0, end));
    if (line.empty()) return end + 1;
    pb::ControlRequest request;
    pb::ControlReply answer;
    try {
      parse_json(line, request);
    } catch (const InputError&) {
      // A web page can make a browser send lines here, but its first is never a request.
      if (line.front() != '{')
        throw InputError("a client does not speak JSON lines. Check its address.");
      answer.set_error(
          "a line is no request. Send a JSON object with no fields but action, name, run, volume, "
          "time_s, duration_s and token.");
    }
    if (!answer.has_error()) answer = context_->ask(request);
    if (answer.body_case() != pb::ControlReply::BODY_NOT_SET)
      reply += to_json({"type", "reply"}, answer) + "\n";
    return end + 1;
  }

 private:
  const SinkContext* context_;
};

class TcpSink final : public Sink {
 public:
  TcpSink(const std::string& url, SinkContext context)
      : context_(std::move(context)),
        server_(
            parse_address(url, "tcp"), context_.loop,
            [this] { return std::make_unique<RequestLines>(context_); },
            [url](std::string_view problem) { spdlog::warn("{}: {}", url, problem); }) {}

  void publish(const pb::Feedback& message) override {
    if (server_.connection_count() > 0) server_.broadcast(body_to_json(message) + "\n");
  }
  std::optional<std::size_t> count_clients() override { return server_.connection_count(); }
  [[nodiscard]] std::string url() const override { return server_.url(); }

 private:
  SinkContext context_;
  TcpServer server_;
};

class TcpSubscriber final : public Subscriber {
 public:
  explicit TcpSubscriber(const Address& address)
      : endpoint_(resolve(address, loop_), address.port) {}

  bool receive(pb::Feedback& message, std::chrono::milliseconds timeout) override {
    boost::system::error_code error;
    if (!socket_.is_open() && socket_.connect(endpoint_, error)) return give_up_connection();
    std::size_t size = 0;
    async_read_until(socket_, boost::asio::dynamic_buffer(buffer_, kMaxMessageLineBytes), '\n',
                     [&](auto result, std::size_t count) {
                       error = result;
                       size = count;
                     });
    loop_.restart();
    loop_.run_for(timeout);
    socket_.cancel();
    loop_.run();
    if (error) return error != boost::asio::error::operation_aborted && give_up_connection();
    const bool is_message = parse_body(buffer_.substr(0, size), message);
    buffer_.erase(0, size);
    return is_message;
  }

 private:
  bool give_up_connection() {
    socket_.close();
    buffer_.clear();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return false;
  }

  boost::asio::io_context loop_;
  boost::asio::ip::tcp::endpoint endpoint_;
  boost::asio::ip::tcp::socket socket_{loop_};
  std::string buffer_;
};

}  // namespace

std::unique_ptr<Sink> open_tcp_sink(const std::string& url, const SinkContext& context) {
  return std::make_unique<TcpSink>(url, context);
}

std::unique_ptr<Subscriber> open_tcp_subscriber(const std::string& url) {
  return std::make_unique<TcpSubscriber>(parse_address(url, "tcp"));
}

}  // namespace boldloop
