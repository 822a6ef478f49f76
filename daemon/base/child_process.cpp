#include "base/child_process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <unistd.h>

#include <system_error>

#include "base/error.h"

namespace boldloop {

Path helper_program(std::string_view name) {
  Dl_info info{};
  void* map = nullptr;
  dladdr1(reinterpret_cast<void*>(&helper_program), &info, &map, RTLD_DL_LINKMAP);
  const Path library = static_cast<const link_map*>(map)->l_name;  // Empty in a program.
  return (library.empty() ? std::filesystem::read_symlink("/proc/self/exe") : Path(library))
      .replace_filename(name);
}

std::expected<pid_t, std::error_code> try_to_spawn(std::vector<std::string> command,
                                                   ChildStreams streams, const Path& folder) {
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();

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
  if (!folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return std::unexpected(std::error_code(error, std::generic_category()));
  return child;
}

pid_t spawn(const Path& program, std::vector<std::string> arguments, ChildStreams streams) {
  arguments.insert(arguments.begin(), program.string());
  const auto child = try_to_spawn(std::move(arguments), streams);
  if (child) return *child;
  const int error = child.error().value();
  if (error == EAGAIN || error == ENOMEM)
    throw std::system_error(error, std::generic_category(), "cannot start " + program.string());
  throw InputError(
      "needs {}, which {}. Install boldloop again.", program.string(),
      error == ENOENT ? "is missing" : "cannot be run: " + std::generic_category().message(error));
}

}  // namespace boldloop
