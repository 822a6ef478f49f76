#include "console/web_server.h"

#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket.hpp>
#include <deque>

namespace boldloop {

namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;
using boost::asio::ip::tcp;
using boost::system::error_code;

// One request and its response or, if it asks for that, a WebSocket.
class WebServer::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(WebServer& server, int number, tcp::socket socket)
      : server_(&server), number_(number), stream_(std::move(socket)) {}

  void read_request() {
    parser_.header_limit(kMaxRequestBytes);
    stream_.next_layer().expires_after(kPatience);
    http::async_read(stream_.next_layer(), buffer_, parser_, then(&Connection::take_request));
  }

  void read_message() {
    buffer_.clear();
    stream_.async_read(buffer_, then(&Connection::take_message));
  }

  void send(Text text) {
    // A few messages may be of any size, since one can hold a whole run.
    constexpr std::size_t kFewMessages = 100, kMaxUnsentBytes = 4 << 20;
    unsent_bytes_ += text->size();
    unsent_.push_back(std::move(text));
    if (unsent_.size() == 1) write_next();
    if (unsent_.size() > kFewMessages && unsent_bytes_ - unsent_.front()->size() > kMaxUnsentBytes)
      stream_.next_layer().close();
  }

  [[nodiscard]] bool is_websocket() const { return is_websocket_; }

  void close() {
    stream_.next_layer().close();
    const auto self = shared_from_this();
    if (server_->connections_.erase(number_) > 0 && is_websocket_)
      server_->handlers_.on_close(number_);
  }

 private:
  static constexpr std::chrono::seconds kPatience{10};

  // One type for every handler, so that Beast's operations are compiled once.
  std::function<void(error_code, std::size_t)> then(void (Connection::*step)(error_code)) {
    return
        [self = shared_from_this(), step](error_code error, std::size_t) { (*self.*step)(error); };
  }

  void take_request(error_code error) {
    if (error == http::error::header_limit || error == http::error::unexpected_body ||
        error == http::error::body_limit) {
      refuse(http::status::payload_too_large, "A request may have 8 KiB of headers, and no body.");
      return;
    }
    const tcp::endpoint local =
        error ? tcp::endpoint() : stream_.next_layer().socket().local_endpoint(error);
    if (error) {
      close();
      return;
    }
    const auto& request = parser_.get();
    const std::string target(request.target());
    const std::size_t mark = std::min(target.find('?'), target.size());
    path_ = target.substr(0, mark);
    const std::string_view refusal = server_->access_.refusal(
        {std::string(request[http::field::host]), std::string(request[http::field::origin]),
         std::string(request[http::field::authorization]),
         target.substr(std::min(mark + 1, target.size())), local.address().to_string()});
    if (!refusal.empty()) {
      refuse(http::status::forbidden, refusal);
    } else if (request.method() != http::verb::get) {
      refuse(http::status::method_not_allowed, "Only GET is served.");
    } else if (auto document = server_->handlers_.get(path_); !document) {
      refuse(http::status::not_found, "There is no such page. Try /, /participant or /metrics.");
    } else if (websocket::is_upgrade(request)) {
      upgrade();
    } else {
      respond(http::status::ok, std::move(*document));
    }
  }

  void refuse(http::status status, std::string_view why) {
    respond(status, {"text/plain; charset=utf-8", std::string(why) + "\n"});
  }

  void respond(http::status status, Document document) {
    response_.result(status);
    response_.set(http::field::content_type, document.type);
    response_.set(http::field::cache_control, "no-store");
    response_.set("Content-Security-Policy",
                  "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
                  "img-src 'self' data:; connect-src 'self'; frame-ancestors 'none'");
    response_.set("Referrer-Policy", "no-referrer");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.keep_alive(false);
    response_.body() = std::move(document.body);
    response_.prepare_payload();
    http::async_write(stream_.next_layer(), response_, then(&Connection::finish));
  }

  void finish(error_code /*error*/) { close(); }

  void upgrade() {
    stream_.next_layer().expires_never();
    stream_.set_option(websocket::stream_base::timeout{kPatience, 2 * kPatience, true});
    stream_.read_message_max(kMaxRequestBytes);
    stream_.auto_fragment(false);
    stream_.async_accept(parser_.get(),
                         [next = then(&Connection::open)](error_code error) { next(error, 0); });
  }

  void open(error_code error) {
    if (error) {
      close();
      return;
    }
    is_websocket_ = true;
    server_->handlers_.on_open(number_, path_);
    read_message();
  }

  void take_message(error_code error) {
    if (error) {
      close();
    } else {
      server_->handlers_.on_message(number_, boost::beast::buffers_to_string(buffer_.data()));
    }
  }

  void write_next() {
    stream_.async_write(boost::asio::buffer(*unsent_.front()), then(&Connection::take_written));
  }

  void take_written(error_code error) {
    if (error) {
      close();
      return;
    }
    unsent_bytes_ -= unsent_.front()->size();
    unsent_.pop_front();
    if (!unsent_.empty()) write_next();
  }

  WebServer* server_;
  int number_;
  websocket::stream<boost::beast::tcp_stream, false> stream_;
  boost::beast::flat_buffer buffer_{2 * kMaxRequestBytes};
  http::request_parser<http::empty_body> parser_;
  http::response<http::string_body> response_;
  std::string path_;
  bool is_websocket_ = false;
  std::deque<Text> unsent_;
  std::size_t unsent_bytes_ = 0;
};

WebServer::WebServer(const Address& address, Access access, boost::asio::io_context& loop,
                     Handlers handlers)
    : access_(std::move(access)),
      handlers_(std::move(handlers)),
      listener_(address, loop, [this](tcp::socket& socket) { return take(socket); }) {}

bool WebServer::take(tcp::socket& socket) {
  // Connections that say nothing make way, but open pages never do.
  const auto idle = std::ranges::find_if(
      connections_, [](const auto& each) { return !each.second->is_websocket(); });
  if (connections_.size() == kMaxConnections && idle != connections_.end()) idle->second->close();
  if (connections_.size() < kMaxConnections) {
    const int number = ++connection_count_;
    (connections_[number] = std::make_shared<Connection>(*this, number, std::move(socket)))
        ->read_request();
  }
  return true;
}

void WebServer::send(int socket, Text text) {
  if (connections_.contains(socket)) connections_.at(socket)->send(std::move(text));
}

void WebServer::reply(int socket, Text text) {
  send(socket, std::move(text));
  if (connections_.contains(socket)) connections_.at(socket)->read_message();
}

}  // namespace boldloop
