#include "plugins/transport/tcp_server.h"

#include "base/error.h"
#include "plugins/transport/gate.h"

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

bool is_admitted(const tcp::socket& socket) {
  boost::system::error_code error;
  const tcp::endpoint peer = socket.remote_endpoint(error);
  return !error && gate_admits(peer.address().to_string());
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

  std::string unsent{};  // NOLINT(readability-redundant-member-init)
  bool awaits_room = false;

  // Returns the reply.
  std::string take_messages() {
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
    return reply;
  }
};

TcpServer::TcpServer(const Address& address, boost::asio::io_context& loop,
                     std::function<std::unique_ptr<StreamParser>()> make_parser,
                     std::function<void(std::string_view)> on_problem)
    : scheme_(address.scheme),
      acceptor_(listen_on(address, loop)),
      make_parser_(std::move(make_parser)),
      on_problem_(std::move(on_problem)) {
  warn_if_open(address, false);
  accept();
}

void TcpServer::accept() {
  acceptor_.async_accept([this](boost::system::error_code error, tcp::socket socket) {
    if (error == boost::asio::error::operation_aborted) return;
    if (!error && is_admitted(socket) && !socket.non_blocking(true, error) &&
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
          send(connection, connection->take_messages());
          if (connection->parser->is_done()) close(connection, "");
          if (connection->socket.is_open()) read(connection);
        } catch (const InputError& problem) {
          close(connection, problem.what());
        }
      });
}

void TcpServer::broadcast(std::string_view bytes) {
  for (const auto& connection : std::vector(connections_.begin(), connections_.end()))
    send(connection, bytes);
}

void TcpServer::send(const std::shared_ptr<Connection>& connection, std::string_view bytes) {
  constexpr std::size_t kMaxUnsentBytes = 8 << 20;
  std::string& unsent = connection->unsent;
  unsent += bytes;
  if (unsent.size() > kMaxUnsentBytes)
    close(connection, "a peer does not read what it is sent, and was disconnected. Check it.");
  if (unsent.empty() || connection->awaits_room || !connection->socket.is_open()) return;
  boost::system::error_code error;
  unsent.erase(0, connection->socket.write_some(boost::asio::buffer(unsent), error));
  if (error && error != boost::asio::error::would_block)
    unsent.clear();  // Reading will find it gone.
  if (unsent.empty()) return;
  connection->awaits_room = true;
  connection->socket.async_wait(
      tcp::socket::wait_write, std::function([this, connection](boost::system::error_code failure) {
        connection->awaits_room = false;
        if (!failure) send(connection, "");
      }));
}

void TcpServer::close(const std::shared_ptr<Connection>& connection, std::string_view problem) {
  if (!connection->socket.is_open()) return;
  const tcp::socket closing = std::move(connection->socket);
  connections_.remove(connection);
  if (!problem.empty()) on_problem_(problem);
  connection->parser->on_close();
}

}  // namespace boldloop
