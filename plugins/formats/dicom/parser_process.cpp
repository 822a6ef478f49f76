#include "plugins/formats/dicom/parser_process.h"

#include <fcntl.h>
#include <gdcmTrace.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <csignal>
#include <cstring>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/memory.h"
#include "plugins/formats/dicom/inflate.h"
#include "plugins/formats/dicom/parse.h"

namespace boldloop {
namespace {

constexpr int kChildSocket = 3;
// Patience with one file: this much, and a second more for each of these many bytes.
constexpr unsigned kBaseSeconds = 3;
constexpr std::size_t kBytesPerSecond = 1 << 20;
// Memory for one file, with room for compressed pixels to grow.
constexpr std::size_t kBaseMemoryBytes = 64 << 20, kMemoryPerByte = 40;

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

bool send_message(int socket, const google::protobuf::Message& message, std::string& buffer) {
  const std::uint64_t size = message.ByteSizeLong();
  std::memcpy(room_in(buffer, sizeof size + size), &size, sizeof size);
  return message.SerializeToArray(&buffer[sizeof size], static_cast<int>(size)) &&
         transfer_all(buffer.data(), sizeof size + size, [=](char* at, std::size_t count) {
           return send(socket, at, count, MSG_NOSIGNAL);
         });
}

bool receive_message(int socket, google::protobuf::Message& message, std::string& buffer) {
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

Pieces parse_within_limits(std::string_view bytes, Depth depth) {
  std::optional<std::string> unzipped;
  if (bytes.starts_with("\x1f\x8b")) {
    unzipped = inflated(bytes, Wrapping::kGzip, kMaxScanFileBytes);
    if (!unzipped) {
      throw InputError("is truncated or damaged, or unzips to over {} MiB. Copy it again.",
                       kMaxScanFileBytes >> 20);
    }
    bytes = *unzipped;
  }
  if (bytes.size() > kMaxScanFileBytes) {
    throw InputError("is larger than the limit of {} MiB. Export smaller files.",
                     kMaxScanFileBytes >> 20);
  }
  // GDCM allocates and clears whatever length a damaged element claims, which can take seconds.
  limit_memory(kBaseMemoryBytes + (kMemoryPerByte * bytes.size()));
  alarm(kBaseSeconds + (bytes.size() / kBytesPerSecond));
  return parse_dicom(bytes, depth);
}

pb::DecodeReply decode_request(const pb::DecodeRequest& request) {
  namespace mapping = boost::interprocess;
  pb::DecodeReply reply;
  try {
    // Mapping saves a copy. A file that shrinks meanwhile ends only this process.
    mapping::mapped_region file;
    if (request.has_path())
      file = mapping::mapped_region(
          mapping::file_mapping(request.path().c_str(), mapping::read_only), mapping::read_only);
    const std::string_view bytes =
        request.has_path()
            ? std::string_view(static_cast<const char*>(file.get_address()), file.get_size())
            : request.contents();
    for (Piece& piece :
         parse_within_limits(bytes, request.headers_only() ? Depth::kHeaders : Depth::kVoxels))
      *reply.add_pieces() = std::move(piece);
  } catch (const InputError& error) {
    reply.set_error(error.what());
  }
  alarm(0);
  limit_memory(4 * kMaxScanFileBytes);  // For the reply, and the next request.
  return reply;
}

// Nothing from a header may reach the terminal or a core dump.
// NOLINTNEXTLINE(bugprone-exception-escape): one must end the child, and never unwind.
[[noreturn]] void serve_as_child(int socket) noexcept {
  prctl(PR_SET_DUMPABLE, 0);
  for (const int signal : {SIGINT, SIGHUP}) static_cast<void>(std::signal(signal, SIG_IGN));
  for (const int signal : {SIGTERM, SIGALRM}) static_cast<void>(std::signal(signal, SIG_DFL));
  dup2(socket, kChildSocket);
  const int nowhere = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
  closefrom(kChildSocket + 1);
  gdcm::Trace::WarningOff();
  gdcm::Trace::ErrorOff();
  keep_freed_memory();
  // JPEG 2000 takes a thread for each core, and their stacks count against the limit on memory.
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 256 << 10);
  pthread_setattr_default_np(&small_stack);
  std::string buffer;
  pb::DecodeRequest request;
  while (receive_message(kChildSocket, request, buffer) &&
         send_message(kChildSocket, decode_request(request), buffer)) {
  }
  _exit(0);
}

}  // namespace

void DicomParser::start() {
  if (child_ > 0) return;
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start the DICOM parser");
  }
  const int buffer_bytes = 4 << 20;  // A volume in one write, where the system allows it.
  setsockopt(sockets[1], SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
  child_ = fork();
  if (child_ == 0) serve_as_child(sockets[1]);
  close(sockets[1]);
  socket_ = sockets[0];
  if (child_ < 0) {
    close(socket_);
    throw std::runtime_error("cannot start the DICOM parser: no more processes are allowed");
  }
}

void DicomParser::stop() {
  if (child_ <= 0) return;
  close(socket_);
  kill(child_, SIGKILL);
  waitpid(std::exchange(child_, -1), nullptr, 0);
}

Pieces DicomParser::ask(const pb::DecodeRequest& request) {
  pb::DecodeReply reply;
  // A child that was killed while idle must not cost a good file.
  if (child_ > 0 && !send_message(socket_, request, buffer_)) stop();
  if (child_ <= 0) {
    start();
    send_message(socket_, request, buffer_);
  }
  if (!receive_message(socket_, reply, buffer_)) {
    stop();
    throw InputError("is truncated or damaged: the DICOM parser failed on it. Export it again.");
  }
  if (!reply.error().empty()) throw InputError("{}", reply.error());
  return {std::move_iterator(reply.mutable_pieces()->begin()),
          std::move_iterator(reply.mutable_pieces()->end())};
}

Pieces DicomParser::read(const Path& path, Depth depth) {
  pb::DecodeRequest request;
  request.set_path(path.string());
  request.set_headers_only(depth == Depth::kHeaders);
  return ask(request);
}

Pieces DicomParser::parse(std::string contents) {
  pb::DecodeRequest request;
  request.set_contents(std::move(contents));
  return ask(request);
}

}  // namespace boldloop
