#include "plugins/formats/dicom/parser_process.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <utility>

#include "base/child_process.h"
#include "base/error.h"
#include "plugins/formats/dicom/channel.h"

namespace boldloop {
namespace {

constexpr std::string_view kDicomProgram = "boldloop-dicom";

bool is_heard_soon(int socket) {
  constexpr int kStartTimeoutMs = 30'000;  // Its libraries may lie on a slow share.
  pollfd news{socket, POLLIN, 0};
  int count = 0;
  while ((count = poll(&news, 1, kStartTimeoutMs)) < 0 && errno == EINTR) {
  }
  return count == 1;
}

}  // namespace

void DicomParser::launch() {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start the DICOM parser");
  }
  const int buffer_bytes = 4 << 20;  // A volume in one write, where the system allows it.
  setsockopt(sockets[1], SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
  try {
    // It has no output, since nothing from a header may reach the terminal.
    child_ = spawn(helper_program(kDicomProgram), {}, {.input = sockets[1]});
  } catch (...) {
    for (const int socket : sockets) close(socket);
    throw;
  }
  close(sockets[1]);
  socket_ = sockets[0];
}

bool DicomParser::await_child() {
  pb::DecodeReply greeting;
  is_ready_ = is_ready_ || (is_heard_soon(socket_) && receive_message(socket_, greeting, buffer_));
  if (!is_ready_) stop();
  return is_ready_;
}

void DicomParser::start() {
  if (child_ > 0 && await_child()) return;
  launch();
  if (!await_child()) {
    throw InputError(
        "needs {}, which did not start. Run it to see what it lacks, or install boldloop again.",
        helper_program(kDicomProgram).string());
  }
}

void DicomParser::stop() {
  if (child_ <= 0) return;
  is_ready_ = false;
  close(socket_);
  kill(child_, SIGKILL);
  waitpid(std::exchange(child_, -1), nullptr, 0);
}

Pieces DicomParser::ask(const pb::DecodeRequest& request) {
  start();
  // A child that was killed while idle must not cost a good file.
  if (!send_message(socket_, request, buffer_)) {
    stop();
    start();
    send_message(socket_, request, buffer_);
  }
  pb::DecodeReply reply;
  if (!receive_message(socket_, reply, buffer_)) {
    stop();
    launch();  // Now, so that the next file need not wait for it.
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
