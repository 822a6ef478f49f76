#include "plugins/formats/dicom/channel.h"

#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "plugins/formats/piece.h"

namespace boldloop {
namespace {

template <typename Transfer>
bool transfer_all(char* bytes, std::size_t size, Transfer transfer) {
  while (size > 0) {
    const ssize_t count = transfer(bytes, size);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    bytes += count;
    size -= count;
  }
  return true;
}

// The buffer never shrinks, because clearing it to grow again costs as much as a copy.
char* room_in(std::string& buffer, std::size_t size) {
  if (buffer.size() < size) buffer.resize(size);
  return buffer.data();
}

}  // namespace

bool send_message(int socket, const google::protobuf::MessageLite& message, std::string& buffer) {
  const std::uint64_t size = message.ByteSizeLong();
  std::memcpy(room_in(buffer, sizeof size + size), &size, sizeof size);
  return message.SerializeToArray(&buffer[sizeof size], static_cast<int>(size)) &&
         transfer_all(buffer.data(), sizeof size + size, [=](char* at, std::size_t count) {
           return send(socket, at, count, MSG_NOSIGNAL);
         });
}

bool receive_message(int socket, google::protobuf::MessageLite& message, std::string& buffer) {
  const auto receive = [=](char* at, std::size_t count) {
    return recv(socket, at, count, MSG_WAITALL);
  };
  std::uint64_t size = 0;
  if (!transfer_all(reinterpret_cast<char*>(&size), sizeof size, receive) ||
      size >= 2 * kMaxScanFileBytes)
    return false;
  return transfer_all(room_in(buffer, size), size, receive) &&
         message.ParseFromArray(buffer.data(), static_cast<int>(size));
}

}  // namespace boldloop
