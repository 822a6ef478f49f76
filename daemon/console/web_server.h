#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "console/access.h"
#include "plugins/transport/tcp_listener.h"

namespace boldloop {

// HTTP and WebSockets on one loop, from whose thread alone it is called.
class WebServer {
 public:
  static constexpr std::size_t kMaxConnections = 64, kMaxRequestBytes = 8192;

  struct Document {
    std::string type, body;
  };
  // A WebSocket is known by its number.
  struct Handlers {
    std::function<std::optional<Document>(std::string_view path)> get;
    std::function<void(int socket, std::string_view path)> on_open;
    // The socket's next message is read once this one has had its reply().
    std::function<void(int socket, const std::string& text)> on_message;
    std::function<void(int socket)> on_close;
  };
  using Text = std::shared_ptr<const std::string>;

  WebServer(const Address& address, Access access, boost::asio::io_context& loop,
            Handlers handlers);

  // Neither waits, and both pass over a socket that has closed. One that falls far behind is
  // closed.
  void send(int socket, Text text);
  void reply(int socket, Text text);

  [[nodiscard]] const std::string& url() const { return listener_.url(); }

 private:
  class Connection;

  bool take(boost::asio::ip::tcp::socket& socket);

  Access access_;
  Handlers handlers_;
  TcpListener listener_;
  std::map<int, std::shared_ptr<Connection>> connections_;
  int connection_count_ = 0;
};

}  // namespace boldloop
