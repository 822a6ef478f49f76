#include "plugins/transport/tcp_server.h"

#include "base/clock.h"
#include "base/error.h"
#include "plugins/transport/gate.h"

namespace boldloop {

using boost::asio::ip::tcp;

struct TcpServer::Connection {
  tcp::socket socket;
  std::unique_ptr<StreamParser> parser;
  // NOLINTNEXTLINE(readability-redundant-member-init): these may be left out of an initialiser.
  std::string buffer{}, unsent{};
  std::size_t taken = 0, filled = 0;  // Of the buffer.
  Clock::time_point last_heard = Clock::now();
  bool has_spoken = false, awaits_room = false;
};

TcpServer::TcpServer(const Address& address, boost::asio::io_context& loop,
                     std::function<std::unique_ptr<StreamParser>()> make_parser,
                     std::function<void(std::string_view)> on_problem)
    : listener_(address, loop, [this](tcp::socket& socket) { return take(socket); }),
      make_parser_(std::move(make_parser)),
      on_problem_(std::move(on_problem)) {
  warn_if_open(address, false);
}

bool TcpServer::take(tcp::socket& socket) {
  if (connections_.size() == kMaxConnections && !make_room()) return false;
  if (boost::system::error_code error; !socket.non_blocking(true, error))
    read(connections_.emplace_back(
        std::make_shared<Connection>(Connection{std::move(socket), make_parser_()})));
  return true;
}

bool TcpServer::make_room() {
  constexpr std::chrono::milliseconds kQuietFor(250);
  const auto quietest = std::ranges::min(connections_, {}, [](const auto& each) {
    return std::pair(each->has_spoken, each->last_heard);
  });
  boost::system::error_code ignored;
  if (Clock::now() - quietest->last_heard < kQuietFor || quietest->socket.available(ignored) > 0)
    return false;
  close(quietest, fmt::format("connections pass the limit of {}, so the quietest was closed. Close "
                              "those that are not needed.",
                              kMaxConnections));
  return true;
}

void TcpServer::read(const std::shared_ptr<Connection>& connection) {
  constexpr std::size_t kRoomBytes = 1 << 16;
  std::string& buffer = connection->buffer;
  if (connection->taken > 0) {
    std::ranges::copy(std::string_view(buffer.data(), connection->filled).substr(connection->taken),
                      buffer.begin());
    connection->filled -= std::exchange(connection->taken, 0);
  }
  if (buffer.size() < connection->filled + kRoomBytes)
    buffer.resize(std::min(2 * connection->filled, kMaxMessageBytes) + kRoomBytes);
  connection->socket.async_read_some(
      boost::asio::buffer(buffer) + connection->filled,
      std::function([this, connection](boost::system::error_code error, std::size_t count) {
        if (error) {
          close(connection,
                connection->filled > 0
                    ? "a connection closed in mid-message. Check the sender and its protocol."
                    : "");
          return;
        }
        connection->filled += count;
        serve(connection);
      }));
}

// One message at a time, so that a flood cannot shut out timers, signals or other sockets.
void TcpServer::serve(const std::shared_ptr<Connection>& connection) {
  if (!connection->socket.is_open()) return;
  connection->last_heard = Clock::now();
  const std::string_view rest =
      std::string_view(connection->buffer.data(), connection->filled).substr(connection->taken);
  std::string reply;
  std::size_t size = 0;
  try {
    size = connection->parser->take(rest, reply);
    if (size == 0 && rest.size() > kMaxMessageBytes)
      throw InputError("a message passes the limit of {} MiB. Check the sender.",
                       kMaxMessageBytes >> 20);
  } catch (const std::exception& problem) {
    close(connection, problem.what());
  }
  connection->taken += size;
  connection->has_spoken = connection->has_spoken || size > 0;
  send(connection, reply);
  if (connection->parser->is_done()) close(connection, "");
  if (!connection->socket.is_open()) return;
  if (size == 0 || size == rest.size()) {
    read(connection);
  } else {
    post(connection->socket.get_executor(),
         std::function([this, connection] { serve(connection); }));
  }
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
