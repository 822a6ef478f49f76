#pragma once

#include <sys/types.h>

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace boldloop {

// boldloop's helper programs lie beside it, or beside its library, both where it is built and where
// it is installed.
Path helper_program(std::string_view name);

// The descriptors that become a child's standard streams. It gets no others.
struct ChildStreams {
  static constexpr int kNowhere = -1;
  int input = kNowhere, output = kNowhere, errors = kNowhere;
};

// Safe in a process with threads, as fork() is not. The caller waits for the child. The command's
// first word may be a name on PATH, and the folder is where it is to work, if not here.
std::expected<pid_t, std::error_code> try_to_spawn(std::vector<std::string> command,
                                                   ChildStreams streams, const Path& folder = {});

// For a helper program.
pid_t spawn(const Path& program, std::vector<std::string> arguments, ChildStreams streams);

}  // namespace boldloop
