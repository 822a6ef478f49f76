#include "plugins/transport/tcp_client.h"

#include <poll.h>
#include <spdlog/spdlog.h>

#include <thread>

namespace boldloop {

void retry_until_answered(const Address& address, double patience_s,
                          const std::function<bool()>& attempt) {
  constexpr int kQuietAttempts = 50;
  const auto start = Clock::now();
  for (int count = 1; !attempt(); ++count) {
    if (Clock::now() - start > from_s(patience_s)) fail_unanswered(address, patience_s);
    if (count == kQuietAttempts) spdlog::info("waiting for the daemon at {}", address.url());
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

TcpClient::TcpClient(Address address, double patience_s)
    : address_(std::move(address)), patience_(from_s(patience_s)) {
  retry_until_answered(address_, patience_s, [&] {
    stream_.clear();
    stream_.expires_after(patience_);
    stream_.connect(address_.host, std::to_string(address_.port));
    return stream_.good();
  });
  stream_.socket().set_option(boost::asio::ip::tcp::no_delay(true));
}

void TcpClient::fail(const std::string& cause) const {
  throw std::runtime_error(
      fmt::format("{}: the connection broke ({}). See the daemon's log.", address_.url(), cause));
}

void TcpClient::write(std::string_view bytes) {
  // Past the stream's buffer, which would make a system call of every 512 bytes.
  auto& socket = stream_.socket();
  while (!bytes.empty()) {
    pollfd wanted{socket.native_handle(), POLLOUT, 0};
    const bool has_room = poll(&wanted, 1, static_cast<int>(to_ms(patience_))) != 0;
    const ssize_t count =
        has_room ? ::send(wanted.fd, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL) : -1;
    if (count < 0 && (!has_room || (errno != EAGAIN && errno != EINTR)))
      fail(std::generic_category().message(has_room ? errno : ETIMEDOUT));
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

std::string TcpClient::read(std::size_t count) {
  std::string bytes(count, '\0');
  stream_.expires_after(patience_);
  stream_.read(bytes.data(), std::ssize(bytes));
  if (!stream_) fail(stream_.error().message());
  return bytes;
}

}  // namespace boldloop
