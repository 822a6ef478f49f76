#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace boldloop {

// The user can put this right. The message gives the file or key, the cause and the remedy.
class InputError : public std::runtime_error {
 public:
  template <typename... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Puts the name of the file or key in front of any InputError that `work` throws.
template <typename Work>
auto about(std::string_view subject, Work work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError("{}: {}", subject, error.what());
  }
}

}  // namespace boldloop
