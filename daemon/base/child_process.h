#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace boldloop {

// boldloop's helper programs lie beside it, both where it is built and where it is installed.
Path helper_program(std::string_view name);

// The descriptors that become a child's standard streams. It gets no others.
struct ChildStreams {
  static constexpr int kNowhere = -1;
  int input = kNowhere, output = kNowhere, errors = kNowhere;
};

// Safe in a process with threads, as fork() is not. The caller waits for the child.
pid_t spawn(const Path& program, std::vector<std::string> arguments, ChildStreams streams);

}  // namespace boldloop
