#include "plugins/transport/tcp_server.h"

#include <boost/asio/write.hpp>

#include "base/error.h"

namespace boldloop {

using boost::asio::ip::tcp;

tcp::acceptor listen_on(const Address& address, boost::asio::io_context& loop) {
  try {
    const auto host = boost::asio::ip::make_address(address.host == "*" ? "0.0.0.0" : address.host);
    return {loop, tcp::endpoint(host, address.port)};
  } catch (const boost::system::system_error& error) {
    refuse_to_listen(address, error.code().message());
  }
}

std::string url_of(const tcp::acceptor& acceptor, std::string_view scheme) {
  const tcp::endpoint endpoint = acceptor.local_endpoint();
  return fmt::format("{}://{}:{}", scheme, endpoint.address().to_string(), endpoint.port());
}

struct TcpServer::Connection {
  tcp::socket socket;
  std::unique_ptr<StreamParser> parser;
  std::string buffer;
  std::size_t filled = 0;

  void take_messages() {
    std::string_view rest(buffer.data(), filled);
    std::string reply;
    while (const std::size_t size = rest.empty() ? 0 : parser->take(rest, reply))
      rest.remove_prefix(size);
    if (rest.size() > kMaxMessageBytes) {
      throw InputError("a message passes the limit of {} MiB. Check the sender.",
                       kMaxMessageBytes >> 20);
    }
    if (rest.size() < filled) std::ranges::copy(rest, buffer.begin());
    filled = rest.size();
    boost::system::error_code error;
    if (!reply.empty()) write(socket, boost::asio::buffer(reply), error);
    if (error == boost::asio::error::would_block)
      throw InputError("the sender does not read its replies. Check it.");
  }
};

TcpServer::TcpServer(const Address& address, boost::asio::io_context& loop,
                     std::function<std::unique_ptr<StreamParser>()> make_parser,
                     std::function<void(std::string_view)> on_problem)
    : scheme_(address.scheme),
      acceptor_(listen_on(address, loop)),
      make_parser_(std::move(make_parser)),
      on_problem_(std::move(on_problem)) {
  accept();
}

void TcpServer::accept() {
  acceptor_.async_accept([this](boost::system::error_code error, tcp::socket socket) {
    if (error == boost::asio::error::operation_aborted) return;
    if (!error && !socket.non_blocking(true, error) &&
        !socket.set_option(tcp::no_delay(true), error)) {
      if (connections_.size() == kMaxConnections) close(std::shared_ptr(connections_.front()), "");
      read(connections_.emplace_back(
          std::make_shared<Connection>(Connection{std::move(socket), make_parser_(), {}})));
    }
    accept();
  });
}

void TcpServer::read(const std::shared_ptr<Connection>& connection) {
  constexpr std::size_t kRoomBytes = 1 << 16;
  std::string& buffer = connection->buffer;
  if (buffer.size() < connection->filled + kRoomBytes)
    buffer.resize((2 * connection->filled) + kRoomBytes);
  connection->socket.async_read_some(
      boost::asio::buffer(buffer) + connection->filled,
      [this, connection](boost::system::error_code error, std::size_t count) {
        if (!connection->socket.is_open()) return;
        if (error) {
          close(connection,
                connection->filled > 0
                    ? "a connection closed in mid-message. Check the sender and its protocol."
                    : "");
          return;
        }
        connection->filled += count;
        try {
          connection->take_messages();
          read(connection);
        } catch (const InputError& problem) {
          close(connection, problem.what());
        }
      });
}

void TcpServer::close(const std::shared_ptr<Connection>& connection, std::string_view problem) {
  const tcp::socket closing = std::move(connection->socket);
  connections_.remove(connection);
  if (!problem.empty()) on_problem_(problem);
  connection->parser->on_close();
}

}  // namespace boldloop
