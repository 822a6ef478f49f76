#pragma once

#include <functional>
#include <list>
#include <memory>

#include "plugins/transport/tcp_listener.h"

namespace boldloop {

// One connection's protocol, apart from the socket. An exception closes the connection.
class StreamParser {
 public:
  virtual ~StreamParser() = default;

  // Takes one message from the front of `bytes` and returns its size, or 0 if it is not all there.
  virtual std::size_t take(std::string_view bytes, std::string& reply) = 0;

  // Whether to close the connection now that the reply is on its way.
  [[nodiscard]] virtual bool is_done() const { return false; }

  // Called once, however the connection ends.
  virtual void on_close() {}
};

// Serves connections on the event loop. It must live as long as the loop runs.
class TcpServer {
 public:
  // One more takes the place of the quietest, or waits if all are busy.
  static constexpr std::size_t kMaxConnections = 16;

  TcpServer(const Address& address, boost::asio::io_context& loop,
            std::function<std::unique_ptr<StreamParser>()> make_parser,
            std::function<void(std::string_view problem)> on_problem);

  // Never waits. A peer that falls several megabytes behind is disconnected.
  void broadcast(std::string_view bytes);

  [[nodiscard]] std::size_t connection_count() const { return connections_.size(); }
  [[nodiscard]] std::string url() const { return listener_.url(); }

 private:
  struct Connection;

  bool take(boost::asio::ip::tcp::socket& socket);
  bool make_room();
  void serve(const std::shared_ptr<Connection>& connection);
  void read(const std::shared_ptr<Connection>& connection);
  void send(const std::shared_ptr<Connection>& connection, std::string_view bytes);
  void close(const std::shared_ptr<Connection>& connection, std::string_view problem);

  TcpListener listener_;
  std::function<std::unique_ptr<StreamParser>()> make_parser_;
  std::function<void(std::string_view)> on_problem_;
  std::list<std::shared_ptr<Connection>> connections_;
};

}  // namespace boldloop
