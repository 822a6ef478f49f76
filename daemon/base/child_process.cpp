#include "base/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <system_error>

#include "base/error.h"

namespace boldloop {

Path helper_program(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

pid_t spawn(const Path& program, std::vector<std::string> arguments, ChildStreams streams) {
  arguments.insert(arguments.begin(), program.string());
  std::vector<char*> words(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) words[i] = arguments[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = STDIN_FILENO; const int own : {streams.input, streams.output, streams.errors}) {
    if (own == ChildStreams::kNowhere) {
      posix_spawn_file_actions_addopen(&actions, stream++, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&actions, own, stream++);
    }
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  pid_t child = 0;
  const int error = posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);

  if (error == 0) return child;
  if (error == EAGAIN || error == ENOMEM)
    throw std::system_error(error, std::generic_category(), "cannot start " + program.string());
  throw InputError(
      "needs {}, which {}. Install boldloop again.", program.string(),
      error == ENOENT ? "is missing" : "cannot be run: " + std::generic_category().message(error));
}

}  // namespace boldloop
