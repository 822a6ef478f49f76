#include "session/script/script_process.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "base/child_process.h"
#include "base/error.h"
#include "base/json.h"
#include "session/script/script_line.h"

namespace boldloop {

ScriptProcess::ScriptProcess(const ScriptFile& file) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot start " + file.command.front());
  const auto child =
      try_to_spawn(file.command, {ends[1], ends[1], STDERR_FILENO}, file.path.parent_path());
  close(ends[1]);
  socket_ = ends[0];
  if (!child) {
    close(socket_);
    throw InputError(
        "{} cannot be run ({}). Name a Python that has NumPy in feedback.interpreter, or correct "
        "feedback.host.",
        file.command.front(), child.error().message());
  }
  child_ = *child;
  ScriptMessage message;
  pb::ScriptStart& start = *message.request.mutable_start();
  start.set_file(file.path);
  start.set_function(file.function);
  start.set_text(file.text);
  ask(message);
}

ScriptProcess::~ScriptProcess() {
  end();
  close(socket_);
}

void ScriptProcess::rouse() const { send(socket_, " ", 1, MSG_DONTWAIT | MSG_NOSIGNAL); }

void ScriptProcess::ask(const ScriptMessage& message) {
  outgoing_ = line_of(message.request);
  (outgoing_ += '\n') += message.voxels;
  sent_bytes_ = 0;
  exchange();
}

// False if the child has closed its end.
bool ScriptProcess::exchange() {
  const auto is_fine = [](ssize_t count) {
    return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
  };
  if (sent_bytes_ < outgoing_.size()) {
    const ssize_t count = send(socket_, &outgoing_[sent_bytes_], outgoing_.size() - sent_bytes_,
                               MSG_DONTWAIT | MSG_NOSIGNAL);
    sent_bytes_ += std::max<ssize_t>(count, 0);
    return is_fine(count);
  }
  std::array<char, 4096> buffer{};
  const ssize_t count = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT);
  incoming_.append(buffer.data(), std::max<ssize_t>(count, 0));
  return is_fine(count);
}

std::expected<pb::ScriptReply, ScriptProcess::Trouble> ScriptProcess::await(
    Clock::time_point deadline) {
  constexpr std::size_t kMaxReplyBytes = 1 << 16;
  // Most answers come sooner than a core that has gone to sleep would wake.
  const auto wakeful_until = Clock::now() + std::chrono::microseconds(500);
  while (child_ != 0 && !incoming_.ends_with('\n')) {
    if (incoming_.size() > kMaxReplyBytes) return end("gave a reply of over 64 KiB");
    pollfd watched{socket_, static_cast<short>(sent_bytes_ < outgoing_.size() ? POLLOUT : POLLIN),
                   0};
    const double left_ms = std::ceil(to_ms(deadline - Clock::now()));
    if (Clock::now() < wakeful_until) {
      std::this_thread::yield();
    } else if (poll(&watched, 1, static_cast<int>(std::max(left_ms, 0.0))) == 0) {
      return std::unexpected(Trouble::kNotYet);
    }
    if (!exchange()) return end();
  }
  if (child_ == 0) return end();
  pb::ScriptReply reply;
  try {
    parse_json(std::exchange(incoming_, {}), reply);
  } catch (const InputError&) {
    return end("gave a reply that is not one line of JSON with the protocol's fields");
  }
  if (!std::isfinite(reply.signal())) return end("gave a signal that is not finite");
  return reply;
}

std::unexpected<ScriptProcess::Trouble> ScriptProcess::end(std::string how) {
  if (child_ != 0) {
    kill(child_, SIGKILL);  // One that has ended by itself keeps its own status.
    int status = 0;
    waitpid(std::exchange(child_, 0), &status, 0);
    if (how.empty())
      how = WIFEXITED(status)
                ? fmt::format("ended with status {}", WEXITSTATUS(status))
                : fmt::format("crashed with signal {}", sigabbrev_np(WTERMSIG(status)));
    ending_ = std::move(how);
  }
  return std::unexpected(Trouble::kEnded);
}

}  // namespace boldloop
