#include "plugins/transport/tcp_client.h"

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

void TcpClient::check() {
  if (!stream_) {
    throw std::runtime_error(fmt::format("{}: the connection broke ({}). See the daemon's log.",
                                         address_.url(), stream_.error().message()));
  }
}

void TcpClient::write(std::string_view bytes) {
  stream_.expires_after(patience_);
  stream_ << bytes << std::flush;
  check();
}

std::string TcpClient::read(std::size_t count) {
  std::string bytes(count, '\0');
  stream_.expires_after(patience_);
  stream_.read(bytes.data(), std::ssize(bytes));
  check();
  return bytes;
}

}  // namespace boldloop
